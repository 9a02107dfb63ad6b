// A thread's affinity is the set of CPUs on which it may run.
#pragma once

#include <array>
#include <cstdint>

namespace gemm8::detail {

using CpuMask = std::array<uint64_t, 128>;  // 8192 CPUs, the most that Linux supports

// Gives the calling thread back the affinity that it had.
class KeptAffinity {
 public:
  KeptAffinity();
  ~KeptAffinity();
  KeptAffinity(const KeptAffinity&) = delete;
  KeptAffinity& operator=(const KeptAffinity&) = delete;

 private:
  CpuMask mask_;
};

// The main thread stands for the process, since a caller may be a worker pinned to one CPU.
int count_main_threads_cpus();
void take_main_threads_affinity();

}  // namespace gemm8::detail
