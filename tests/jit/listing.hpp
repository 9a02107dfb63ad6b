// The kernels that a descriptor needs on any ISA, decoded. None of them is run.
#pragma once

#include <Zydis/Zydis.h>

#include <span>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"

namespace gemm8::test {

struct Instruction {
  ZydisMnemonic mnemonic;
  ZydisISASet set;
  ZydisInstructionEncoding encoding;
  bool reads_memory, writes_memory;
  bool has_vector;  // or a tile, among its operands
  int64_t offset;
  int64_t target;  // of a jump; else -1
};
using Code = std::span<const Instruction>;

struct Listing {
  std::string name;
  std::vector<Instruction> code;
};

// These throw if the generator fails or emits something that is no instruction.
std::vector<Listing> kernels_of(const Matmul& matmul, gemm8_isa isa);
std::vector<Listing> kernels_of(const Elementwise& pass, gemm8_isa isa);
std::vector<Listing> kernels_of(const Convolution& convolution, gemm8_isa isa);

int count(Code code, ZydisMnemonic mnemonic);

// The loops that hold `mnemonic` and no smaller loop with it.
std::vector<Code> innermost_loops(Code code, ZydisMnemonic mnemonic);

}  // namespace gemm8::test
