// The rows of a convolution's A, made a few at a time from the input. Padding reads as `pad`.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// Rows [row, row + rows) and K values [first, first + depth).
struct PatchRange {
  int64_t row, rows;
  int64_t first, depth;
};

void gather_patches(const Patches& patches, const View& input, const PatchRange& range,
                    std::byte pad, std::byte* to, int64_t to_stride);

}  // namespace gemm8::detail
