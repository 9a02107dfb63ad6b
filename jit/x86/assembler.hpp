// xbyak with what all kernels share: the frame, the constants and the vector width.
#pragma once

#include <xbyak/xbyak.h>

#include <bit>
#include <cstddef>
#include <vector>

#include "jit/x86/generate.hpp"
#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

using Xbyak::Address;
using Xbyak::Label;
using Xbyak::Reg64;
using Xbyak::RegExp;
using Vector = Xbyak::Xmm;  // a ymm or a zmm

// An s32 vector of the block, `row` below the current row and `vector` right of the current column.
struct Accumulator {
  int reg;
  int row;
  int vector;
};
using Tile = std::vector<Accumulator>;

// Row by row, in registers 0 and up.
Tile make_tile(int rows, int vectors);

class Assembler : public Xbyak::CodeGenerator {
 public:
  // rax, rcx and rdx are anyone's, and do not survive an epilogue. A nest has the rest.
  const Reg64 args = rdi;
  const Reg64 constants = rbx;
  const Reg64 row = r12;
  const Reg64 column = r13;

  // 320 bytes of the stack, 64-byte aligned, that a nest may use.
  static constexpr int kNestOffset = 64;

  // Opens the frame, and in a masked kernel works out the mask.
  Assembler(const KernelKey& kernel_key, uint8_t* buffer, size_t capacity);
  // Closes the frame and appends the constants.
  MachineCode finish();

  const KernelKey& key;
  const int lanes;
  const int vector_bytes = lanes * 4;
  const int register_count;

  bool has_mask_registers() const { return lanes == 16; }
  bool is_masked(int vector) const { return key.masked && vector == key.vectors - 1; }
  const Xbyak::Opmask tail_mask = k1;  // or, without mask registers, a count:
  Address tail_lanes() const { return qword[rsp + kTailLanesOffset]; }

  Xbyak::Ymm vec(int index) const {
    return lanes == 16 ? Xbyak::Ymm(Xbyak::Zmm(index)) : Xbyak::Ymm(index);
  }

  Vector half_vec(int index) const {
    return lanes == 16 ? Vector(Xbyak::Ymm(index)) : Vector(index);
  }

  Address arg(size_t offset) const { return qword[args + offset]; }
  // A whole vector of `bits`.
  Address constant(uint32_t bits) { return constant(std::vector<uint32_t>(lanes, bits)); }
  Address constant(float value) { return constant(std::bit_cast<uint32_t>(value)); }
  Address constant(const std::vector<uint32_t>& words);

  void zero(const Vector& v) { vxorps(v, v, v); }
  // Adds the products of four bytes to each lane. Needs VNNI.
  void add_byte_products(const Vector& sums, const Vector& u8s, const Xbyak::Operand& s8s) {
    vpdpbusd(sums, u8s, s8s, vnni_encoding());
  }
  // Adds the products of two s16 to each lane.
  void add_word_products(const Vector& sums, const Vector& a, const Xbyak::Operand& b,
                         const Vector& temporary);

  // Runs `body` with `index` at each `step` from the argument at `begin` to the one at `end`.
  template <class Body>
  void loop(const Reg64& index, size_t begin, size_t end, int step, Body&& body) {
    Label top;
    mov(index, arg(begin));
    L(top);
    body();
    add(index, step);
    cmp(index, arg(end));
    jl(top, T_NEAR);
  }
  template <class Body>
  void for_each_row(int step, Body&& body) {
    loop(row, offsetof(KernelArgs, row_begin), offsetof(KernelArgs, row_end), step, body);
  }
  template <class Body>
  void for_each_column(Body&& body) {
    loop(column, offsetof(KernelArgs, column_begin), offsetof(KernelArgs, column_end),
         key.vectors * lanes, body);
  }

  // to = the start of row `row + offset` of the OperandArg at `operand`.
  void point_at_row(const Reg64& to, size_t operand, int offset = 0);
  // Points the first few of `panels` at the panels of B under the current tile.
  void point_at_panels(std::span<const Reg64> panels);
  int panel_count() const { return static_cast<int>(ceil_div(key.vectors * lanes, kPanelColumns)); }
  // Where `vector` of the tile lies in line `line` of those panels.
  RegExp panel_address(std::span<const Reg64> panels, int line, int vector) const;
  // Asks for `lines` lines of each panel, from `distance` on. They are spread over `steps` calls.
  void prefetch_panels(std::span<const Reg64> panels, const Reg64& distance, int lines, int step,
                       int steps);

 private:
  static constexpr int kTailLanesOffset = 0;
  static constexpr int kSavedStackOffset = 8;
  static constexpr int kFrameBytes = kNestOffset + 320;

  void make_tail_mask();
  Xbyak::PreferredEncoding vnni_encoding() const {
    return register_count > 16 ? Xbyak::EvexEncoding : Xbyak::VexEncoding;
  }

  Label constants_label_;
  std::vector<uint32_t> constant_words_;
};

}  // namespace gemm8::detail::jit
