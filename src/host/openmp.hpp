// The OpenMP runtime, which is found at run time and never linked.
//
// A linked runtime would enter the global scope, and take calls that other libraries meant for
// another one. So gemm8 borrows the runtime that the process has, and only otherwise opens one.
#pragma once

#include <atomic>

namespace gemm8::detail {

extern const bool kHasOpenMp;

struct OpenMp {
  // GCC's entry for a parallel region, which LLVM's and Intel's runtimes have too.
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  int (*get_thread_num)();
  int (*get_num_threads)();
  int (*get_max_threads)();
  int (*in_parallel)();
  int (*get_proc_bind)();
  int (*get_num_procs)();
  bool was_opened_here;
};

// What the latest search found, or null. Cheap enough for every call.
inline constinit std::atomic<const OpenMp*> known_openmp{nullptr};
inline constinit std::atomic<bool> has_looked_for_openmp{false};

// Searches the process again if it has loaded a library since. Null if it has no runtime.
const OpenMp* find_openmp() noexcept;

// Null if none is installed, or while another thread opens it.
const OpenMp* find_or_open_openmp() noexcept;

// False in a child whose parent may have started OpenMP's workers. The fork leaves them behind,
// and the runtime would wait for them for ever.
extern constinit std::atomic<bool> may_use_openmp;

}  // namespace gemm8::detail
