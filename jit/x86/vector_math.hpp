// The Math of src/epilogue/steps.hpp that emits instructions. It works on several vectors in
// lockstep, so that long chains of dependent operations overlap.
#pragma once

#include "jit/x86/assembler.hpp"

namespace gemm8::detail::jit {

class VectorMath {
 public:
  static constexpr int kMaxWidth = 8;
  // A register for each vector. All may name the same one, if it is only read.
  using Value = std::array<uint8_t, kMaxWidth>;

  static Value shared(int reg) {
    Value value;
    value.fill(static_cast<uint8_t>(reg));
    return value;
  }

  VectorMath(Assembler& assembler, int width) : as_(assembler), width_(width) {}

  // The last source of each is a Value or a float constant.
#define GEMM8_THREE_ADDRESS(name, instruction)                                         \
  template <class Source>                                                              \
  void name(Value d, Value a, Source b) {                                              \
    const auto last = resolve(b);                                                      \
    for (int i = 0; i < width_; ++i) as_.instruction(at(d, i), at(a, i), at(last, i)); \
  }
  GEMM8_THREE_ADDRESS(add, vaddps)
  GEMM8_THREE_ADDRESS(sub, vsubps)
  GEMM8_THREE_ADDRESS(mul, vmulps)
  GEMM8_THREE_ADDRESS(div, vdivps)
  GEMM8_THREE_ADDRESS(min, vminps)
  GEMM8_THREE_ADDRESS(max, vmaxps)
  GEMM8_THREE_ADDRESS(fma, vfmadd213ps)                // d = d * a + b
  GEMM8_THREE_ADDRESS(add_product, vfmadd231ps)        // d += a * b
  GEMM8_THREE_ADDRESS(subtract_product, vfnmadd231ps)  // d -= a * b
  GEMM8_THREE_ADDRESS(add_integer, vpaddd)
  GEMM8_THREE_ADDRESS(sub_integer, vpsubd)
  GEMM8_THREE_ADDRESS(mul_integer, vpmulld)
#undef GEMM8_THREE_ADDRESS

  void set(Value d, float value) {
    const Address source = resolve(value);
    for (int i = 0; i < width_; ++i) as_.vmovups(at(d, i), source);
  }
  void copy(Value d, Value a) {
    for (int i = 0; i < width_; ++i) as_.vmovups(at(d, i), at(a, i));
  }
  void abs(Value d, Value a) {
    const Address magnitude = as_.constant(0x7FFFFFFFU);
    for (int i = 0; i < width_; ++i) as_.vandps(at(d, i), at(a, i), magnitude);
  }
  // d = min(|a|, most). If a is NaN, d is NaN or `most`.
  void bounded_abs(Value d, Value a, float most) {
    if (!as_.has_mask_registers()) {
      abs(d, a);
      return min(d, d, most);
    }
    constexpr uint8_t kLeastMagnitudeWithoutSign = 0b1010;
    const Address bound = resolve(most);
    for (int i = 0; i < width_; ++i) {
      as_.vrangeps(at(d, i), at(a, i), bound, kLeastMagnitudeWithoutSign);
    }
  }
  void sqrt(Value d, Value a) {
    for (int i = 0; i < width_; ++i) as_.vsqrtps(at(d, i), at(a, i));
  }
  void round(Value d, Value a) {
    constexpr uint8_t kToNearestEven = 8;
    for (int i = 0; i < width_; ++i) {
      if (as_.has_mask_registers()) {
        as_.vrndscaleps(at(d, i), at(a, i), kToNearestEven);
      } else {
        as_.vroundps(at(d, i), at(a, i), kToNearestEven);
      }
    }
  }
  void to_float(Value d) {
    for (int i = 0; i < width_; ++i) as_.vcvtdq2ps(at(d, i), at(d, i));
  }
  void shift_to_exponent(Value d) {
    for (int i = 0; i < width_; ++i) as_.vpslld(at(d, i), at(d, i), 23);
  }

  // d = a > b ? yes : no. `mask` is a temporary.
  void select_greater(Value d, Value a, float b, Value yes, Value no, Value mask) {
    select(d, a, resolve(b), kGreater, yes, no, mask);
  }
  // d = a is not NaN ? yes : no.
  void select_ordered(Value d, Value a, Value yes, Value no, Value mask) {
    select(d, a, a, kOrdered, yes, no, mask);
  }

  static constexpr uint8_t kUnordered = 0x03;
  static constexpr uint8_t kOrdered = 0x07;
  static constexpr uint8_t kGreaterOrEqual = 0x1D;
  static constexpr uint8_t kGreater = 0x1E;

 private:
  Address resolve(float value) { return as_.constant(value); }
  static Value resolve(Value value) { return value; }
  Vector at(const Value& value, int i) const { return as_.vec(value[i]); }
  static Address at(const Address& address, int /*i*/) { return address; }

  template <class Source>
  void select(Value d, Value a, const Source& b, uint8_t test, Value yes, Value no, Value mask) {
    for (int i = 0; i < width_; ++i) {
      if (as_.has_mask_registers()) {
        as_.vcmpps(as_.k2, at(a, i), at(b, i), test);
        as_.vblendmps(at(d, i) | as_.k2, at(no, i), at(yes, i));
      } else {
        as_.vcmpps(at(mask, i), at(a, i), at(b, i), test);
        as_.vblendvps(at(d, i), at(no, i), at(yes, i), at(mask, i));
      }
    }
  }

  Assembler& as_;
  int width_;
};

}  // namespace gemm8::detail::jit
