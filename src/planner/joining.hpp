// How many neighbouring groups of a convolution a plan runs as one (weights/joined_filter.hpp).
#pragma once

#include "src/kernels/machine.hpp"
#include "src/problem/problem.hpp"

namespace gemm8::detail {

struct Joining {
  int64_t groups = 1;
  int64_t parts = 1;  // for Patches::parts
};

Joining choose_joining(const Problem& convolution, const Machine& machine);

}  // namespace gemm8::detail
