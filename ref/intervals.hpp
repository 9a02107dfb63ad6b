// Part of a row on its way through the epilogue: for each element, the f32 values it may have.
#pragma once

#include <array>

#include "ref/grid.hpp"

namespace gemm8::ref {

inline constexpr int64_t kSegment = 256;
template <class T>
using Segment = std::array<T, kSegment>;

struct Intervals {
  int64_t row = 0;
  int64_t column = 0;
  int64_t count = 0;
  bool is_exact = true;  // no activation has run, so low equals high
  Segment<float> low;    // both NaN if the element can be nothing else
  Segment<float> high;
  Segment<int32_t> may_be_nan;
  Segment<int32_t> was_clipped;

  // This part of an operand.
  template <class T>
  Segment<T> read(const Grid& grid, T if_absent = 0) const {
    Segment<T> values;
    grid.read(row, column, count, values.data(), if_absent);
    return values;
  }
};

struct Step {
  gemm8_op op = 0;
  float alpha = 0;
  float beta = 0;
  Grid operand;  // the old result, for GEMM8_OP_SUM
  Grid operand2;
};

void apply(const Step& step, Intervals& x);

}  // namespace gemm8::ref
