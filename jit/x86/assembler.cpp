#include "jit/x86/assembler.hpp"

#include <algorithm>

namespace gemm8::detail::jit {
namespace {

constexpr std::array kCalleeSaved{Xbyak::Operand::RBX, Xbyak::Operand::RBP, Xbyak::Operand::R12,
                                  Xbyak::Operand::R13, Xbyak::Operand::R14, Xbyak::Operand::R15};

}  // namespace

Tile make_tile(int rows, int vectors) {
  Tile tile;
  for (int reg = 0; reg < rows * vectors; ++reg)
    tile.push_back({reg, reg / vectors, reg % vectors});
  return tile;
}

Assembler::Assembler(const KernelKey& kernel_key, uint8_t* buffer, size_t capacity)
    : CodeGenerator(capacity, buffer),
      key(kernel_key),
      lanes(row_of(key.isa).lanes),
      register_count(row_of(key.isa).registers) {
  db(0xFA1E0FF3, 4);  // endbr64, for hosts that check indirect calls
  for (const int index : kCalleeSaved) push(Reg64(index));
  mov(rax, rsp);
  sub(rsp, kFrameBytes);
  and_(rsp, -64);
  mov(ptr[rsp + kSavedStackOffset], rax);
  lea(constants, ptr[rip + constants_label_]);
  if (key.masked) make_tail_mask();
}

void Assembler::make_tail_mask() {
  mov(rcx, arg(offsetof(KernelArgs, column_end)));
  and_(ecx, lanes - 1);
  if (!has_mask_registers()) return mov(tail_lanes(), rcx);
  mov(eax, -1);
  bzhi(eax, eax, ecx);
  kmovd(tail_mask, eax);
}

MachineCode Assembler::finish() {
  mov(rsp, ptr[rsp + kSavedStackOffset]);
  for (size_t i = kCalleeSaved.size(); i-- > 0;) pop(Reg64(kCalleeSaved[i]));
  vzeroupper();
  ret();
  MachineCode code{.instruction_bytes = getSize()};
  align(64);
  L(constants_label_);
  const auto* words = reinterpret_cast<const uint8_t*>(constant_words_.data());
  code.bytes.reserve(getSize() + constant_words_.size() * 4);
  code.bytes.insert(code.bytes.end(), getCode(), getCurr());
  code.bytes.insert(code.bytes.end(), words, words + constant_words_.size() * 4);
  return code;
}

Address Assembler::constant(const std::vector<uint32_t>& words) {
  size_t start = 0;
  while (start + words.size() <= constant_words_.size() &&
         (words[0] != constant_words_[start] ||
          !std::equal(words.begin(), words.end(), &constant_words_[start]))) {
    start += lanes;
  }
  if (start + words.size() > constant_words_.size()) {
    start = constant_words_.size();
    constant_words_.insert(constant_words_.end(), words.begin(), words.end());
  }
  return ptr[constants + start * 4];
}

void Assembler::add_word_products(const Vector& sums, const Vector& a, const Xbyak::Operand& b,
                                  const Vector& temporary) {
  if (key.isa != Isa::avx2) return vpdpwssd(sums, a, b, vnni_encoding());
  vpmaddwd(temporary, a, b);
  vpaddd(sums, sums, temporary);
}

void Assembler::point_at_row(const Reg64& to, size_t operand, int offset) {
  lea(to, ptr[row + offset]);
  imul(to, arg(operand + offsetof(OperandArg, row_stride)));
  add(to, arg(operand + offsetof(OperandArg, data)));
}

void Assembler::point_at_panels(std::span<const Reg64> panels) {
  const Address stride = arg(offsetof(KernelArgs, factors.panel_stride));
  mov(panels[0], column);
  shr(panels[0], std::countr_zero(unsigned{kPanelColumns}));
  imul(panels[0], stride);
  add(panels[0], arg(offsetof(KernelArgs, factors.b)));
  for (int panel = 1; panel < panel_count(); ++panel) {
    mov(panels[panel], panels[panel - 1]);
    add(panels[panel], stride);
  }
}

RegExp Assembler::panel_address(std::span<const Reg64> panels, int line, int vector) const {
  const int offset = vector * vector_bytes;
  return panels[offset / kLineBytes] + line * kLineBytes + offset % kLineBytes;
}

void Assembler::prefetch_panels(std::span<const Reg64> panels, const Reg64& distance, int lines,
                                int step, int steps) {
  const int count = panel_count();
  for (int at = count * lines * step / steps; at < count * lines * (step + 1) / steps; ++at) {
    prefetcht1(ptr[panels[at % count] + distance + at / count * kLineBytes]);
  }
}

}  // namespace gemm8::detail::jit
