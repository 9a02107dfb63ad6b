// Moves vectors between registers and memory of any type, with tails that touch no further byte.
#pragma once

#include "jit/x86/assembler.hpp"

namespace gemm8::detail::jit {

class VectorIo {
 public:
  explicit VectorIo(Assembler& assembler) : as_(assembler) {}

  // Both give s32 for an integer type and f32 for the others. Lanes past a tail are zero.
  void load(int reg, const RegExp& address, Type type, bool masked);
  void broadcast(int reg, const RegExp& address, Type type);

  // Turns f32 into what store() takes for `type`. Overwrites `temporary` and the next one.
  void convert(std::span<const Accumulator> values, Type type, int temporary);
  // Stores neighbours in a row whose vector 0 is at `row`. Overwrites them and `temporary`.
  void store(std::span<const Accumulator> values, const RegExp& row, Type type, int temporary);

 private:
  void widen(const Vector& v, const Xbyak::Operand& source, Type type);
  void skip_unless_nan(std::span<const Accumulator> values, const Vector& t, const Vector& u,
                       Label& target);
  void replace_nan(std::span<const Accumulator> values, uint32_t bits, const Vector& t,
                   const Vector& u);
  void to_integer(const Vector& v, Type type, const Vector& limit, const Vector& t);
  void to_bf16(const Vector& v, const Vector& t);
  void store_avx512(const Vector& v, const Address& address, Type type);
  void store_avx2(int reg, const RegExp& address, Type type, bool masked, int temporary);
  void store_joined(std::span<const Accumulator> values, const RegExp& address, Type type,
                    int temporary);
  template <class Move>
  void for_each_tail_lane(int first, int end, Move&& move);
  template <class Short, class Long>
  void by_tail_length(Short&& within_half, Long&& beyond_half);
  void load_tail(int reg, const RegExp& address, Type type);
  void store_tail(int reg, const RegExp& address, Type type);

  Assembler& as_;
};

}  // namespace gemm8::detail::jit
