// A validated gemm8_quantization.
#pragma once

#include "src/base/types.hpp"

namespace gemm8::detail {

// How a float operand becomes bytes.
struct Quantization {
  gemm8_range range = GEMM8_RANGE_GIVEN;
  Form form = Form::none;  // of a found scale
  Type type = Type::none;  // of the bytes
  bool narrow = false;
  bool by_span = false;  // for grouped weights: the family's packer finds the scales, and rounds

  bool operator==(const Quantization&) const = default;
};

}  // namespace gemm8::detail
