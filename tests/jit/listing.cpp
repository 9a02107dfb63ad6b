#include "tests/jit/listing.hpp"

#include <algorithm>
#include <stdexcept>

namespace gemm8::test {
namespace {

bool is_vector(ZydisRegister reg) {
  const ZydisRegisterClass kind = ZydisRegisterGetClass(reg);
  return kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM ||
         kind == ZYDIS_REGCLASS_TMM;
}

void add_listing(void* listings, const char* name, const void* code, size_t size) {
  Listing& listing = static_cast<std::vector<Listing>*>(listings)->emplace_back(Listing{name});
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  for (size_t at = 0; at < size;) {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, static_cast<const uint8_t*>(code) + at,
                                             size - at, &decoded, operands))) {
      throw std::runtime_error(listing.name + " has no instruction at " + std::to_string(at));
    }
    Instruction instruction{.mnemonic = decoded.mnemonic,
                            .set = decoded.meta.isa_set,
                            .encoding = decoded.encoding,
                            .offset = static_cast<int64_t>(at),
                            .target = -1};
    at += decoded.length;
    for (const ZydisDecodedOperand& operand : std::span(operands, decoded.operand_count_visible)) {
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
        instruction.has_vector |= is_vector(operand.reg.value);
      } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
        instruction.reads_memory |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        instruction.writes_memory |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
      } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
        instruction.target = static_cast<int64_t>(at) + operand.imm.value.s;
      }
    }
    listing.code.push_back(instruction);
  }
}

template <class Desc, class Show>
std::vector<Listing> list(Show show, const Desc& desc, gemm8_isa isa) {
  std::vector<Listing> listings;
  throw_on_error(show(&desc, isa, add_listing, &listings));
  return listings;
}

}  // namespace

std::vector<Listing> kernels_of(const Matmul& matmul, gemm8_isa isa) {
  return list(gemm8_matmul_kernels, matmul.c_desc(), isa);
}

std::vector<Listing> kernels_of(const Elementwise& pass, gemm8_isa isa) {
  return list(gemm8_elementwise_kernels, pass.c_desc(), isa);
}

std::vector<Listing> kernels_of(const Convolution& convolution, gemm8_isa isa) {
  return list(gemm8_convolution_kernels, convolution.c_desc(), isa);
}

int count(Code code, ZydisMnemonic mnemonic) {
  return static_cast<int>(std::ranges::count(code, mnemonic, &Instruction::mnemonic));
}

std::vector<Code> innermost_loops(Code code, ZydisMnemonic mnemonic) {
  std::vector<Code> loops;
  for (auto jump = code.begin(); jump != code.end(); ++jump) {
    if (jump->target < 0 || jump->target > jump->offset) continue;
    const Code loop(std::ranges::find(code.begin(), jump, jump->target, &Instruction::offset),
                    jump + 1);
    // Inner loops end first.
    const bool is_outer = !loops.empty() && loops.back().front().offset >= jump->target;
    if (!is_outer && count(loop, mnemonic) > 0) loops.push_back(loop);
  }
  return loops;
}

}  // namespace gemm8::test
