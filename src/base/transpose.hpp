// Copies between layouts, for the operands that kernels cannot walk row by row.
#pragma once

#include <utility>

#include "src/base/view.hpp"

namespace gemm8::detail {

// The same elements, with rows and columns exchanged.
inline View transposed(View view) {
  std::swap(view.row_stride, view.col_stride);
  return view;
}

// A view of scratch memory, with strides in bytes.
inline View strided_view(const void* data, Type type, int64_t row_stride, int64_t col_stride) {
  return {.data = static_cast<const std::byte*>(data),
          .row_stride = row_stride,
          .col_stride = col_stride,
          .type = type,
          .form = Form::matrix};
}

// Copies rows x columns elements of 1, 2 or 4 bytes between any strides. Fast where each side is
// contiguous along one of its dimensions. Touches no byte outside the elements. The two sides
// must not overlap.
void copy_block(const View& from, const View& to, int64_t rows, int64_t columns);

}  // namespace gemm8::detail
