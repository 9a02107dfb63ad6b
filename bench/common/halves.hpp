// The bits of the 16-bit floats that are nearest to a value.
#pragma once

#include <cfloat>

#include "ref/number.hpp"

namespace gemm8::bench {

inline uint16_t encode_bf16(float value) {
  const auto rounded = static_cast<float>(ref::round_to_bf16(value));
  return std::bit_cast<uint32_t>(rounded) >> 16;
}

inline uint16_t encode_f16(float value) {
  const auto rounded = static_cast<float>(ref::round_to_f16(value));
  const uint32_t bits = std::bit_cast<uint32_t>(rounded);
  const float magnitude = std::fabs(rounded);
  uint32_t rest = ((bits & 0x7FFFFFFF) >> 13) - (112 << 10);
  if (magnitude < 0x1p-14F) rest = static_cast<int32_t>(magnitude * 0x1p24F);
  if (!(magnitude <= FLT_MAX)) rest = 0x7C00 | ((bits >> 13) & 0x3FF);
  return ((bits >> 16) & 0x8000) | rest;
}

}  // namespace gemm8::bench
