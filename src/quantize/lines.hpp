// Walking float matrices in the order in which they lie, with loops that a compiler can vectorize.
#pragma once

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/base/view.hpp"

namespace gemm8::detail {

inline bool lies_by_columns(const View& values, int64_t rows, int64_t columns) {
  return rows > 1 && (columns == 1 || values.row_stride < values.col_stride);
}

// Calls body(read), where read(i, j) is that value of `values` (f32, bf16 or f16). The body is
// compiled for contiguous rows of f32 and of bf16, and once for anything else.
template <class Body>
void with_reader(const View& values, const Body& body) {
  const auto with_type = [&]<Type kType> {
    vectorized([&] {
      body([data = values.data, stride = values.row_stride](int64_t i, int64_t j) {
        return load_float(data + i * stride + j * size_of(kType), kType);
      });
    });
  };
  if (values.has_contiguous_rows() && values.type == Type::f32) {
    with_type.template operator()<Type::f32>();
  } else if (values.has_contiguous_rows() && values.type == Type::bf16) {
    with_type.template operator()<Type::bf16>();
  } else {
    body([values](int64_t i, int64_t j) { return load_float(values.at(i, j), values.type); });
  }
}

}  // namespace gemm8::detail
