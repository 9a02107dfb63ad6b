// Single values of each storage type, at any alignment, converted without help from the CPU.
#pragma once

#include <fp16.h>

#include <bit>
#include <cstring>

#include "src/base/types.hpp"

namespace gemm8::detail {

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void store(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

inline float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline float from_f16(uint16_t bits) { return fp16_ieee_to_fp32_value(bits); }

inline int32_t load_integer(const void* address, Type type) {
  if (type == Type::s32) return load<int32_t>(address);
  return type == Type::u8 ? int32_t{load<uint8_t>(address)} : int32_t{load<int8_t>(address)};
}

inline float load_float(const void* address, Type type) {
  if (type == Type::f32) return load<float>(address);
  if (type == Type::bf16) return from_bf16(load<uint16_t>(address));
  if (type == Type::f16) return from_f16(load<uint16_t>(address));
  return static_cast<float>(load_integer(address, type));
}

}  // namespace gemm8::detail
