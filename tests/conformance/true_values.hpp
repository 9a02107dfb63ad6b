// What each post-op on one float should give, in double with exact constants.
#pragma once

#include <span>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::test {

// One pass over floats: an activation to f32, or a conversion alone.
struct FloatFunction {
  const char* name;
  void (*evaluate)(std::span<const float> x, double* y);
  bool is_approximated = false;  // else the result is y, rounded once to the output type
  gemm8_post_op post_op{};       // op 0: none
  gemm8_type output = GEMM8_F32;
  float c_scale = 0;  // 0: not quantized
  int32_t c_zero_point = 0;
};

const std::vector<FloatFunction>& float_functions();

}  // namespace gemm8::test
