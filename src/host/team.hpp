// Runs tasks on the default threads, or on as few of them as help. See team_rules.hpp.
#pragma once

#include <cstdint>

namespace gemm8::detail {

// Parts of a call that never wait for one another.
struct Tasks {
  int count;
  void (*run)(void* data, int32_t index);
  void* data;
  int64_t nanoseconds;  // roughly, for all of them on one thread
};

// `follows_openmp`: nobody chose `most_threads`, so the host's omp_set_num_threads limits it too.
void run_on_default_threads(const Tasks& tasks, int most_threads, bool follows_openmp);

}  // namespace gemm8::detail
