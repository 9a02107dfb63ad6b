// Makes an implementation out of a function that only multiplies bytes into 32-bit sums.
#pragma once

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// A product as BLAS describes it, with C row-major and no size of 0.
struct BareGemm {
  int64_t m, n, k;
  const uint8_t* a;
  const int8_t* b;
  int32_t* c;
  int64_t lda, ldb, ldc;
  bool trans_a, trans_b;
  int64_t a_zero_point, b_zero_point;
  bool may_pack;  // the case has its weights packed beforehand
};

// Where a case wants more than the sums, gemm8's elementwise pass follows the function.
Prepare from_bare_gemm(const std::function<Run(const BareGemm&)>& prepare);

}  // namespace gemm8::driver
