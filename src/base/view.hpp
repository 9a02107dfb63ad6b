// What every matrix and operand becomes once it is validated.
#pragma once

#include "src/base/types.hpp"

namespace gemm8::detail {

// Value (i, j) of any form is at data + i * row_stride + j * col_stride. Strides are in bytes, and
// 0 along a dimension that the form does not vary in.
struct View {
  const std::byte* data = nullptr;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  const int64_t* batch_strides = nullptr;  // the caller's, in elements
  Type type = Type::none;
  Form form = Form::none;

  explicit operator bool() const { return form != Form::none; }

  const std::byte* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * col_stride;
  }
  // For outputs, which the caller gave as writable.
  std::byte* writable_at(int64_t row, int64_t column) const {
    return const_cast<std::byte*>(at(row, column));
  }
  View from(int64_t row, int64_t column) const {
    View part = *this;
    part.data = at(row, column);
    return part;
  }
  bool has_contiguous_rows() const { return col_stride == size_of(type); }
};

}  // namespace gemm8::detail
