// Takes exact sums, or a matrix, through the epilogue and compares them with what a call stored.
#pragma once

#include "ref/grid.hpp"
#include "ref/oracle.hpp"
#include "ref/product.hpp"

namespace gemm8::ref {

// What enters the epilogue. Its columns count from `first_column` of the result.
struct Source {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t first_column = 0;
  const Product* product = nullptr;  // without one, `input` less `a_zero_point`
  Grid input;
  Grid a_scale;
  Grid a_zero_point;
  Grid b_scale;
  Grid b_zero_point;
};

Verdict check_epilogue(const Source& source, const gemm8_epilogue& epilogue,
                       const gemm8_output& result, const Locator& locator);

}  // namespace gemm8::ref
