// How many of the default threads, which are OpenMP's, a call may use.
#pragma once

#include <atomic>

#include "src/host/openmp.hpp"

namespace gemm8::detail {

// The main thread's CPUs, or fewer if the cgroup's quota pays for fewer.
int usable_cpus();

// From gemm8_set_num_threads or GEMM8_NUM_THREADS; 0 if neither chose a count.
int chosen_threads();
// 0 restores the default, and looks at the host again.
void choose_threads(int count);

// The count for a call that names none. It may differ between threads, as OpenMP's does.
int default_threads();
// The same, if omp_set_num_threads had never been called and no count were chosen.
int threads_without_openmp();

// False without OpenMP, inside a parallel region, and in a forked child in which it would hang.
inline bool can_start_threads() {
  if (!may_use_openmp.load(std::memory_order_relaxed)) return false;
  if (!has_looked_for_openmp.load(std::memory_order_acquire)) find_openmp();
  const OpenMp* openmp = known_openmp.load(std::memory_order_acquire);
  return openmp == nullptr || openmp->in_parallel() == 0;
}

}  // namespace gemm8::detail
