// The storage types as numbers, without branches so that loops over them vectorize.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "gemm8/gemm8.h"

namespace gemm8::ref {

using Wide = __int128_t;  // holds any exact sum: 2^31 products of two 33-bit differences

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr bool is_integer(gemm8_type type) {
  return type == GEMM8_U8 || type == GEMM8_S8 || type == GEMM8_S32;
}

constexpr int64_t size_of(gemm8_type type) {
  if (type == GEMM8_U8 || type == GEMM8_S8) return 1;
  return type == GEMM8_BF16 || type == GEMM8_F16 ? 2 : 4;
}

// The ends of an integer type.
constexpr int64_t lowest(gemm8_type type) {
  if (type == GEMM8_S32) return INT32_MIN;
  return type == GEMM8_S8 ? INT8_MIN : 0;
}

constexpr int64_t highest(gemm8_type type) {
  if (type == GEMM8_S32) return INT32_MAX;
  return type == GEMM8_S8 ? INT8_MAX : UINT8_MAX;
}

inline float decode_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline float decode_f16(uint16_t bits) {
  const int32_t exponent = (bits >> 10) & 31;
  const int32_t fraction = bits & 1023;
  const float unit = std::bit_cast<float>((std::max(exponent, 1) + 127 - 25) << 23);
  const float finite = static_cast<float>(exponent == 0 ? fraction : 1024 + fraction) * unit;
  const int32_t magnitude =
      exponent == 31 ? 0x7F800000 | (fraction << 13) : std::bit_cast<int32_t>(finite);
  return std::bit_cast<float>(static_cast<uint32_t>(magnitude) | ((bits & 0x8000U) << 16));
}

// The nearest value with `kBits` significant bits and an exponent of at least `kMinExponent`,
// ties to even; infinite beyond `largest`.
template <int kBits, int kMinExponent>
double round_to_format(double x, double largest) {
  const int64_t exponent_bits = std::bit_cast<int64_t>(x) & (int64_t{0x7FF} << 52);
  constexpr auto kLeast = std::bit_cast<double>(int64_t{1023 + kMinExponent} << 52);
  const double power = std::min(std::max(std::bit_cast<double>(exponent_bits), kLeast), 0x1p200);
  // The last place of this double is the last place of the format.
  const double shifter = power * static_cast<double>(int64_t{1} << (53 - kBits));
  const double rounded = (std::fabs(x) + shifter) - shifter;
  return std::copysign(rounded > largest ? double{kInfinity} : rounded, x);
}

inline double round_to_bf16(double x) { return round_to_format<8, -126>(x, 0x1.FEp127); }
inline double round_to_f16(double x) { return round_to_format<11, -14>(x, 65504); }

// NaN passes.
template <class T>
T clip(T x, T low, T high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

}  // namespace gemm8::ref
