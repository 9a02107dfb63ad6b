#include "bench/driver/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "ref/loops.hpp"

namespace gemm8::driver {
namespace {

constexpr int kFewestTimedCalls = 3;
constexpr size_t kLine = 64;

double now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double>(time).count();
}

void touch_each_line(std::span<const std::byte> bytes) {
  std::byte all{};
  for (size_t at = 0; at < bytes.size(); at += kLine) all |= bytes[at];
  [[maybe_unused]] const volatile std::byte kept = all;
}

// Several times the size of the caches, which keep some old lines when they are swept only once.
std::span<const std::byte> ballast() {
  static Arena arena(Guard::before, false);  // for its huge pages
  static const std::span<std::byte> bytes = [] {
    gemm8_host_info host{.size = sizeof host};
    gemm8_get_host_info(&host);
    const int64_t size = std::max<int64_t>(4 * (host.l3_bytes + host.l2_bytes), 64 << 20);
    const std::span<std::byte> memory = arena.allocate("ballast", size);
    std::ranges::fill(memory, std::byte{1});
    return memory;
  }();
  return bytes;
}

// Packed weights are out of reach, so everything is driven out, and what should be warm comes back.
void chill(const Problem& problem, int threads, ColdCache what) {
  ref::parallel_ranges(threads, 1, [](int64_t, int64_t) { touch_each_line(ballast()); });
  if (what == ColdCache::all) return;
  for (const char* name : {"A", "C", "the workspace"}) {
    for (const auto buffer : problem.arena.buffers_named(name)) touch_each_line(buffer);
  }
}

}  // namespace

double best_time(Problem& problem, const Run& run, int threads, const Timing& timing) {
  // Results that feed back would drift towards infinities or denormals.
  const bool needs_reset = problem.reads_outputs();
  const double end = now() + timing.seconds;
  double best = HUGE_VAL;
  for (int64_t calls = 0; calls < kFewestTimedCalls || now() < end; ++calls) {
    if (needs_reset) problem.reset_outputs();
    if (timing.cold_cache != ColdCache::none) chill(problem, threads, timing.cold_cache);
    const double start = now();
    run();
    best = std::min(best, now() - start);
  }
  return std::max(best, 1e-9);
}

double best_rate(int threads, double amount, const std::function<void(int)>& part) {
  constexpr double kSeconds = 0.3;
  double best = HUGE_VAL;
  for (const double end = now() + kSeconds; now() < end;) {
    const double start = now();
    ref::parallel_ranges(threads, 1,
                         [&](int64_t index, int64_t) { part(static_cast<int>(index)); });
    best = std::min(best, now() - start);
  }
  return amount / best;
}

double memory_read_rate(int threads) {
  const size_t share = ballast().size() / threads;
  return best_rate(threads, static_cast<double>(share * threads),
                   [&](int i) { touch_each_line(ballast().subspan(i * share, share)); });
}

}  // namespace gemm8::driver
