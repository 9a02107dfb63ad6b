// Products whose tile stays in registers over all of K. A is rows of bytes, readable up to a
// whole quad.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

constexpr int kMostTileRows = 6;

// B is packed, and A has the sign that B lacks.
void emit_vnni(Assembler& assembler);

// A panel of B starts with a line of s32 that the sums start from. Each quad then has two lines:
// |b|, with b the weight as s8, and what to XOR the byte of A with.
void emit_sign_mirror(Assembler& assembler);

}  // namespace gemm8::detail::jit
