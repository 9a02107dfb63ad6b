#include "src/os/affinity.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace gemm8::detail {
namespace {

constexpr pid_t kThisThread = 0;

// Empty if the system will not tell.
CpuMask affinity_of(pid_t thread) {
  CpuMask mask{};
  sched_getaffinity(thread, sizeof mask, reinterpret_cast<cpu_set_t*>(mask.data()));
  return mask;
}

// Sandboxes often forbid setting it, so that is tried only if it would change something.
void set_affinity(const CpuMask& mask) {
  if (mask == affinity_of(kThisThread)) return;
  sched_setaffinity(kThisThread, sizeof mask, reinterpret_cast<const cpu_set_t*>(mask.data()));
}

}  // namespace

KeptAffinity::KeptAffinity() : mask_(affinity_of(kThisThread)) {}

KeptAffinity::~KeptAffinity() { set_affinity(mask_); }

int count_main_threads_cpus() {
  int count = 0;
  for (const uint64_t word : affinity_of(getpid())) count += std::popcount(word);
  return count != 0 ? count : static_cast<int>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

void take_main_threads_affinity() { set_affinity(affinity_of(getpid())); }

}  // namespace gemm8::detail
