// All that planning knows of the host, so that plans can be tested for hosts that are not here.
#pragma once

#include "src/base/isa.hpp"

namespace gemm8::detail {

struct KernelFamily;

struct Machine {
  Isa isa;
  int64_t l1_bytes;
  int64_t l2_bytes;
  int threads;                  // the most that this call may use
  bool follows_openmp = false;  // nobody chose that count, so omp_set_num_threads may lower it
  const KernelFamily* family = nullptr;  // if the caller demands one

  bool operator==(const Machine&) const = default;
};

}  // namespace gemm8::detail
