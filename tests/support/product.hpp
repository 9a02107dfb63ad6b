// One random product that stands for all the smaller ones in its top left corner. They share its
// expected values, so checking a shape costs little more than running it. Every operand, the
// packed weights and the workspace lie against a guard page, and the result must match to the bit.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/grid.hpp"

namespace gemm8::test {

struct Shape {
  int64_t m, n, k;
};
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

// Narrow values lie near a level of their row, but for a few outliers, as a model's do.
enum class Fill { full, extremes, narrow };

struct Variant {
  Signs signs = kAllSigns[0];
  bool packed = true;
  bool a_by_columns = false;
  bool b_by_columns = false;
  bool c_by_columns = false;
  bool zero_points = false;  // per row and per column, and an offset per column
  // 0: a bare s32 sum. Else C's type, after vectors of scales, a bias and a matrix of that type.
  gemm8_type fused_to = 0;
  int64_t padding = 0;  // elements between the lines of every matrix
  Fill fill = Fill::full;
};
std::ostream& operator<<(std::ostream& stream, const Variant& variant);

// Few, but each value of each option is in one, and each C type in both layouts.
std::vector<Variant> assorted_variants();

class Product {
 public:
  Product(const Variant& variant, const Shape& largest);

  // Cheapest if k never falls from one call to the next, and m changes fastest.
  testing::AssertionResult check(const Shape& shape, gemm8_context context,
                                 Guard guard = Guard::after);
  // With the caller's own way to run the descriptor.
  testing::AssertionResult check(const Shape& shape,
                                 const std::function<void(const gemm8_matmul_desc&)>& run,
                                 Guard guard);
  // Whether the family that `context` demands takes that shape.
  bool suits(const Shape& shape, const gemm8_context& context);

 private:
  void sum_to(int64_t k);
  double expected(int64_t i, int64_t j) const;
  Matmul describe(const Shape& shape, Guard guard);
  const gemm8_packed* pack(const Corner& corner);

  Variant variant_;
  Shape largest_;
  gemm8_type c_type_;
  Grid a_, b_, c_, addend_;
  Grid a_zero_, a_scale_, b_zero_, b_scale_, offset_, bias_, c_zero_, c_scale_;

  int64_t summed_k_ = -1;
  std::vector<int32_t> sums_;

  GuardedMemory packed_memory_, workspace_;
  Corner packed_corner_{-1, -1, Guard::after};
  Packed packed_;
  size_t dirty_bytes_ = 0;
};

}  // namespace gemm8::test
