// The vocabulary that the generator and the rest of the library share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gemm8/gemm8.h"
#include "src/base/isa.hpp"

namespace gemm8::detail {

enum class Type : uint8_t {
  none = 0,
  u8 = GEMM8_U8,
  s8 = GEMM8_S8,
  s32 = GEMM8_S32,
  f32 = GEMM8_F32,
  bf16 = GEMM8_BF16,
  f16 = GEMM8_F16,
};

enum class Form : uint8_t {
  none = 0,
  scalar = GEMM8_SCALAR,
  row = GEMM8_PER_ROW,
  column = GEMM8_PER_COLUMN,
  matrix = GEMM8_MATRIX,
};

constexpr bool is_byte(Type type) { return type == Type::u8 || type == Type::s8; }
constexpr bool is_integer(Type type) { return is_byte(type) || type == Type::s32; }

constexpr int size_of(Type type) {
  if (is_byte(type)) return 1;
  return type == Type::s32 || type == Type::f32 ? 4 : 2;
}

constexpr const char* name_of(Type type) {
  constexpr const char* kNames[] = {"none", "u8", "s8", "s32", "f32", "bf16", "f16"};
  return kNames[static_cast<int>(type)];
}

constexpr const char* name_of(Form form) {
  constexpr const char* kNames[] = {"absent", "scalar", "per row", "per column", "a matrix"};
  return kNames[static_cast<int>(form)];
}

constexpr int64_t ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }
constexpr int64_t round_down(int64_t value, int64_t step) { return value / step * step; }

// Packed B is cut into panels of 16 columns. A panel is a run of 64-byte lines, each with a quad
// (4 consecutive K values) of every column. K is padded with zeros to whole AMX tiles.
constexpr int kPanelColumns = 16;
constexpr int kQuad = 4;
constexpr int kLineBytes = kPanelColumns * kQuad;
constexpr int kPanelDepthStep = 64;

constexpr int64_t panel_bytes(int64_t k) { return round_up(k, kPanelDepthStep) * kPanelColumns; }

}  // namespace gemm8::detail
