// Copies between layouts, for the operands that kernels cannot walk row by row.
#pragma once

#include "src/view.hpp"

namespace gemm8::detail {

// Copies rows x columns elements of 1, 2 or 4 bytes between any strides. Fast where each side is
// contiguous along one of its dimensions. Touches no byte outside the elements.
void copy_block(const View& from, const View& to, int64_t rows, int64_t columns);

}  // namespace gemm8::detail
