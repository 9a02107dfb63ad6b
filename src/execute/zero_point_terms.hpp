// A convolution's input zero points, where they differ among channels or padding cannot hold them.
//
// The kernels then run as if there were none, with padding of 0. What their sums lack is minus the
// sum of za * (b - zb) over the taps that lie on the input. That is the same for all output pixels
// that meet the padding in the same way.
#pragma once

#include "src/execute/job.hpp"

namespace gemm8::detail {

// Writes those terms for a block, with rows `stride` elements apart. Sum is uint32_t, which wraps
// as the kernels do, or __int128_t. Packs a plain B in the wide path's scratch.
template <class Sum>
void find_zero_point_terms(const Job& job, const Member& member, const Region& block,
                           Scratch scratch, Sum* terms, int64_t stride);

}  // namespace gemm8::detail
