// A slot is an operand's place in a table. Generated code knows the slot, and each call fills the
// table with addresses.
#pragma once

#include <bit>
#include <cstdint>

#include "gemm8/gemm8.h"

namespace gemm8::detail {

constexpr int kMaxOperands = 2 * GEMM8_MAX_POST_OPS + 16;

enum Slot : uint8_t {
  kC,
  kA,
  kB,
  kAZeroPoint,
  kBZeroPoint,
  kAScale,
  kBScale,
  kBias,
  kOffset,
  kNamedSlots,  // the post-ops' operands follow

  // These are not the caller's. They are worked out block by block.
  kPartialSums = kMaxOperands - 5,  // s32 sums over the blocks of K so far
  kRowTerms,                        // what a family's kernel leaves out of each row's sums
  kRowZeroPoints,                   // of A, as the kernel finds it
  kRowSums,                         // of A less its zero point
  kColumnSums,                      // of B
};

// A set of slots, which a loop visits in order.
class Slots {
 public:
  void add(int slot) { bits_ |= uint64_t{1} << slot; }
  bool has(int slot) const { return (bits_ >> slot & 1) != 0; }
  int count() const { return bits_ == 0 ? 0 : std::popcount(bits_); }
  bool operator==(const Slots&) const = default;

  Slots begin() const { return *this; }
  static Slots end() { return {}; }
  int operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  static_assert(kMaxOperands <= 64);
  uint64_t bits_ = 0;
};

}  // namespace gemm8::detail
