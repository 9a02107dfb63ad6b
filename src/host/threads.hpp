// The default threads, which are OpenMP's, and how many of them to use.
#pragma once

#include <cstdint>

namespace gemm8::detail {

#ifdef _OPENMP
constexpr bool kHasOpenMp = true;
#else
constexpr bool kHasOpenMp = false;
#endif

// What gemm8_get_num_threads() returns.
int thread_setting();
// 0 restores the default.
void set_thread_setting(int count);

// False without OpenMP, inside a parallel region, and in a forked child, where OpenMP would hang.
bool can_start_threads();

// Runs every task, however few of `most_threads` the runtime grants.
void run_on_default_threads(int most_threads, int count, void (*task)(void*, int32_t), void* data);

}  // namespace gemm8::detail
