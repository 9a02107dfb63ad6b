// A convolution's groups may each have too few outputs to fill a vector. Neighbouring groups can
// then be taken as one, whose filter has zeros between channels that did not belong together.
#pragma once

#include "src/base/isa.hpp"
#include "src/weights/packed.hpp"

namespace gemm8::detail {

// `filter` has a matrix for each group, `channels` rows for each tap, and no zero points.
// `joined` divides its count.
std::unique_ptr<gemm8_packed> join_groups(const gemm8_packed& filter, int64_t channels,
                                          int64_t joined, Isa isa);

}  // namespace gemm8::detail
