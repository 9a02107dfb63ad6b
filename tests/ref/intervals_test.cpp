#include "ref/intervals.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace gemm8::ref {
namespace {

bool hardswish_may_be_nan(float low, float high) {
  Intervals x{.count = 1, .is_exact = false, .low = {low}, .high = {high}};
  apply({.op = GEMM8_OP_HARDSWISH, .alpha = 1, .beta = 0.5F}, x);
  return x.may_be_nan[0] != 0;
}

// At minus infinity the gate is 0, though the other end of the interval has it open.
TEST(Intervals, HardswishMayBeNanOnlyIfMinusInfinityIsInside) {
  EXPECT_TRUE(hardswish_may_be_nan(-INFINITY, 1));
  EXPECT_FALSE(hardswish_may_be_nan(-1e30F, 1));
  EXPECT_FALSE(hardswish_may_be_nan(1, INFINITY));
}

}  // namespace
}  // namespace gemm8::ref
