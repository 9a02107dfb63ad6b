#include "src/host/threads.hpp"

#include <algorithm>

#include "src/host/settings.hpp"
#include "src/os/affinity.hpp"
#include "src/os/thread_limits.hpp"

namespace gemm8::detail {
namespace {

// Small enough to be read and written as a whole.
struct alignas(8) Counts {
  int16_t cpus = 0;            // 0: the host has not been looked at yet
  int16_t without_openmp = 0;  // the default while the process has no runtime to ask
  int32_t chosen = 0;
};

constinit std::atomic<Counts> known_counts;

[[gnu::cold]] Counts look_at_host(int chosen) {
  if (chosen == 0) chosen = settings().threads;
  // With one thread the runtime is never asked anything, since that would start it.
  const OpenMp* openmp = chosen == 1 ? nullptr : find_openmp();
  // Under OMP_PROC_BIND the runtime has pinned the main thread, and it alone knows the old CPUs.
  const bool is_pinned = openmp != nullptr && openmp->get_proc_bind() != 0;
  const int cpus =
      std::min(is_pinned ? openmp->get_num_procs() : count_main_threads_cpus(), find_quota_limit());
  return {static_cast<int16_t>(cpus), static_cast<int16_t>(std::min(cpus, find_variable_limit())),
          chosen};
}

Counts counts() {
  Counts known = known_counts.load(std::memory_order_relaxed);
  if (known.cpus != 0) [[likely]] {
    return known;
  }
  const Counts found = look_at_host(0);
  return known_counts.compare_exchange_strong(known, found) ? found : known;
}

}  // namespace

int usable_cpus() { return counts().cpus; }

int chosen_threads() { return counts().chosen; }

void choose_threads(int count) {
  Counts known = known_counts.load(std::memory_order_relaxed);
  // Hosts may set a count before every call, and looking reads files.
  if (count == 0 || known.cpus == 0) {
    known = look_at_host(count);
  } else {
    known.chosen = count;
  }
  known_counts = known;
}

int threads_without_openmp() { return counts().without_openmp; }

int default_threads() {
  const Counts known = counts();
  if (known.chosen != 0) return known.chosen;
  const OpenMp* openmp = known_openmp.load(std::memory_order_acquire);
  if (openmp == nullptr) return known.without_openmp;
  return std::clamp<int>(openmp->get_max_threads(), 1, known.cpus);
}

}  // namespace gemm8::detail
