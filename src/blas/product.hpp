// The product that MKL's and oneDNN's entries both describe, run through gemm8's public API.
#pragma once

#include <algorithm>

#include "gemm8/gemm8.hpp"

namespace gemm8::blas {

// An 8-bit matrix, plain or packed. A packed A holds its transpose.
struct Factor {
  gemm8_matrix matrix{};
  const Packed* packed = nullptr;
  int32_t zero_point = 0;
};

// C = alpha (A - za) (B - zb) + beta C + offset
struct Product {
  int64_t m, n, k;
  float alpha, beta;
  Factor a, b;
  Strided<int32_t> c;
  const int32_t* offset;
  gemm8_form offset_form;
  bool rounds_before_offset;  // this decides where a tie goes
};

// Throws, with C untouched, if the library fails.
void run(const Product& product);

// A matrix as the BLAS gives it.
struct Storage {
  bool by_rows;
  int64_t ld;

  bool holds(int64_t rows, int64_t columns) const {
    return ld >= std::max<int64_t>(1, by_rows ? columns : rows);
  }
  gemm8_matrix matrix(const void* data, gemm8_type type) const {
    return {data, type, by_rows ? ld : 1, by_rows ? 1 : ld};
  }
};

template <class Matrix>
Matrix transposed(Matrix matrix) {
  std::swap(matrix.row_stride, matrix.col_stride);
  return matrix;
}

}  // namespace gemm8::blas
