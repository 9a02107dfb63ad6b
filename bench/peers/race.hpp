// Times contenders in alternation, so that all of them meet the same clock rates and neighbours.
#pragma once

#include <vector>

#include "bench/micro/stopwatch.hpp"

namespace gemm8::peers {

enum class Pool { kNone, kOpenMp, kOwn };

struct Runner {
  bench::Stopwatch watch;
  Pool pool = Pool::kNone;  // whose worker threads it uses
  int field = 0;            // runners of one field do the same work on as many threads
  bool is_limit = false;
};

// Goes on until the first runner has had `seconds`, and for a few rounds at least.
void race(std::vector<Runner>& runners, double seconds);

}  // namespace gemm8::peers
