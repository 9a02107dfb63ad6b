// The calls into gemm8 that a problem stands for, beyond library() itself.
#pragma once

#include <algorithm>

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// A matrix as BLAS describes it.
struct Leading {
  bool by_rows;
  int64_t dimension;

  template <class Matrix>
  Leading(const Matrix& matrix, int64_t rows, int64_t columns)
      : by_rows(matrix.col_stride <= 1 && (matrix.row_stride >= columns || rows <= 1)),
        dimension(by_rows ? std::max({matrix.row_stride, columns, int64_t{1}})
                          : std::max({matrix.col_stride, rows, int64_t{1}})) {}
};

// Shows the kernels that the problem needs on `isa`, which the host may lack.
void visit_kernels(Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit, void* user_data);

}  // namespace gemm8::driver
