#include "src/host/threads.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <atomic>

#include "src/host/settings.hpp"
#include "src/os/process.hpp"
#include "src/os/thread_limits.hpp"

namespace gemm8::detail {
namespace {

std::atomic<int> thread_count{0};  // 0: not worked out yet

#ifdef _OPENMP
std::atomic<bool> is_forked_child{false};

// At load: the parent may have started OpenMP's workers without ever calling this library.
[[gnu::constructor]] void watch_for_fork() {
  on_fork(nullptr, nullptr, [] { is_forked_child = true; });
}
#endif

int default_thread_count() {
  return settings().threads != 0 ? settings().threads : find_thread_limit();
}

}  // namespace

int thread_setting() {
  int count = thread_count.load(std::memory_order_relaxed);
  if (count != 0) [[likely]] {
    return count;
  }
  const int found = default_thread_count();
  return thread_count.compare_exchange_strong(count, found) ? found : count;
}

void set_thread_setting(int count) { thread_count = count != 0 ? count : default_thread_count(); }

bool can_start_threads() {
#ifdef _OPENMP
  return !is_forked_child.load(std::memory_order_relaxed) && omp_in_parallel() == 0;
#else
  return false;
#endif
}

void run_on_default_threads(int most_threads, int count, void (*task)(void*, int32_t), void* data) {
  if (most_threads == 1 || !can_start_threads()) {
    for (int index = 0; index < count; ++index) task(data, index);
    return;
  }
#ifdef _OPENMP
  // libgomp ends the workers that a smaller team leaves out, and starts new ones for the next
  // large team. Idle members cost far less, so teams keep one size.
#pragma omp parallel for schedule(static, 1) \
    num_threads(std::min(most_threads, std::max(count, thread_setting())))
  for (int index = 0; index < count; ++index) task(data, index);
#endif
}

}  // namespace gemm8::detail
