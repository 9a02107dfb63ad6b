// Times the runs of a problem, and the machine itself.
#pragma once

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// What is driven out of the caches before each timed call.
enum class ColdCache : uint8_t { none, weights, all };

struct Timing {
  double seconds = 0;  // to spend on a case
  ColdCache cold_cache = ColdCache::none;
};

// Seconds of the best call.
double best_time(Problem& problem, const Run& run, int threads, const Timing& timing);

// How much a second gets done at best, when part(0) to part(threads - 1) together do `amount`.
double best_rate(int threads, double amount, const std::function<void(int)>& part);
// Bytes a second that `threads` threads read from memory, at best.
double memory_read_rate(int threads);

}  // namespace gemm8::driver
