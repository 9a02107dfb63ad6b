// The distributions of test data. The driver and the benchmarks draw from the same ones.
#pragma once

#include <cstdint>

namespace gemm8::bench {

enum class Fill : uint8_t {
  full,     // even over the range, and an eighth at its ends
  extreme,  // at the ends or next to them, in whole lines too; floats include infinities and NaN
  bell,     // like trained weights
};

// The variance of a fill over [-1, 1].
constexpr double variance_of(Fill fill) {
  if (fill == Fill::full) return 7.0 / 8 / 3 + 1.0 / 8;
  return fill == Fill::extreme ? 1 : 1.0 / 12;
}

// A sum of four bytes, stretched over 32 bits.
constexpr uint32_t bell(uint32_t bits) {
  const uint32_t pairs = (bits & 0x00FF00FF) + ((bits >> 8) & 0x00FF00FF);
  return ((pairs & 0xFFFF) + (pairs >> 16)) * (UINT32_MAX / 1020);
}

// Where in its range a value lies, from 0 to UINT32_MAX. `bits` are the value's own random bits,
// and `line` those that it shares with its row or column.
constexpr uint32_t position(Fill fill, uint32_t bits, uint32_t line = 0) {
  const uint32_t end = 0 - ((bits >> 3) & 1);
  if (fill == Fill::full) return (bits & 7) == 0 ? end : bits;
  if (fill == Fill::bell) return bell(bits);
  // One line in 16 stays at one end, for the largest sums. A byte's second value is 2^24 inside.
  const uint32_t near_end = (bits & 7) == 0 ? end ^ (1U << 24) : end;
  return (line & 15) == 1 ? 0 - ((line >> 4) & 1) : near_end;
}

}  // namespace gemm8::bench
