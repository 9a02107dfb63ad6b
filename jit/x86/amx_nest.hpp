// Products on AMX. A is rows of bytes, readable up to a multiple of 64. A call with fewer rows than
// the key shortens the tiles. The kernel leaves the tile registers configured.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

constexpr int kAmxRows = 16;                                     // of one tile register
constexpr int64_t kAmxScratchBytes = 4 * kAmxRows * kLineBytes;  // four of them

void emit_amx(Assembler& assembler);

}  // namespace gemm8::detail::jit
