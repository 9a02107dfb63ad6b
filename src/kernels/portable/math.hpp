// The Math of src/epilogue/steps.hpp that performs each operation, on a few lanes at a time. With
// the default MXCSR every one is correctly rounded, as its instruction is.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace gemm8::detail {

// The bits of f32 or s32 values.
struct Lanes {
  static constexpr int kCount = 64;
  alignas(32) uint32_t bits[kCount];
};

class PortableMath {
 public:
  using Value = Lanes*;

  // The last source of each is a Value or a float constant.
#define GEMM8_THREE_ADDRESS(name, expression)                                              \
  template <class Source>                                                                  \
  void name(Value target, Value first, Source second) {                                    \
    assign(target, [&](int i) {                                                            \
      [[maybe_unused]] const float d = at(target, i), a = at(first, i), b = at(second, i); \
      return expression;                                                                   \
    });                                                                                    \
  }
  GEMM8_THREE_ADDRESS(add, a + b)
  GEMM8_THREE_ADDRESS(sub, a - b)
  GEMM8_THREE_ADDRESS(mul, (a * b))
  GEMM8_THREE_ADDRESS(div, a / b)
  GEMM8_THREE_ADDRESS(min, a < b ? a : b)
  GEMM8_THREE_ADDRESS(max, a > b ? a : b)
  GEMM8_THREE_ADDRESS(fma, std::fma(d, a, b))
  GEMM8_THREE_ADDRESS(add_product, std::fma(a, b, d))
  GEMM8_THREE_ADDRESS(subtract_product, std::fma(-a, b, d))
#undef GEMM8_THREE_ADDRESS

  static void add_integer(Value d, Value a, Value b) {
    assign(d, [&](int i) { return a->bits[i] + b->bits[i]; });
  }
  static void sub_integer(Value d, Value a, Value b) {
    assign(d, [&](int i) { return a->bits[i] - b->bits[i]; });
  }
  static void mul_integer(Value d, Value a, Value b) {
    assign(d, [&](int i) { return a->bits[i] * b->bits[i]; });
  }
  static void set(Value d, float value) {
    assign(d, [&](int) { return value; });
  }
  static void copy(Value d, Value a) { *d = *a; }
  static void abs(Value d, Value a) {
    assign(d, [&](int i) { return a->bits[i] & 0x7FFFFFFFU; });
  }
  void bounded_abs(Value d, Value a, float most) {
    abs(d, a);
    min(d, d, most);
  }
  static void sqrt(Value d, Value a) {
    assign(d, [&](int i) { return std::sqrt(at(a, i)); });
  }
  static void round(Value d, Value a) {
    assign(d, [&](int i) { return std::nearbyint(at(a, i)); });
  }
  static void to_float(Value d) {
    assign(d, [&](int i) { return static_cast<float>(static_cast<int32_t>(d->bits[i])); });
  }
  static void shift_to_exponent(Value d) {
    assign(d, [&](int i) { return d->bits[i] << 23; });
  }
  static void select_greater(Value d, Value a, float b, Value yes, Value no, Value /*mask*/) {
    assign(d, [&](int i) { return choose(at(a, i) > b, yes->bits[i], no->bits[i]); });
  }
  static void select_ordered(Value d, Value a, Value yes, Value no, Value /*mask*/) {
    assign(d, [&](int i) { return choose(std::isnan(at(a, i)), no->bits[i], yes->bits[i]); });
  }

  static float at(const Lanes* lanes, int i) { return std::bit_cast<float>(lanes->bits[i]); }

 private:
  static float at(float constant, int /*i*/) { return constant; }
  static uint32_t choose(bool test, uint32_t yes, uint32_t no) { return test ? yes : no; }

  // Through a copy, so that the compiler need not ask whether the sources overlap the target.
  template <class Lane>
  static void assign(Value target, const Lane& lane) {
    Lanes result;
#pragma GCC unroll 1
    for (int i = 0; i < Lanes::kCount; ++i) result.bits[i] = std::bit_cast<uint32_t>(lane(i));
    *target = result;
  }
};

}  // namespace gemm8::detail
