// Products whose lanes run along K. Each sum has a register of its own, which is added up across
// its lanes at the end. That wastes no lane on a narrow C, and reads a B whose columns are
// contiguous as it lies.
//
//   Factors::a, Factors::b   rows and columns of bytes; panel_stride leads from column to column
//   Factors::depth           in bytes, and at least one step
//   KernelKey::variant       the columns of a tile: 1, 2 or 4
//
// It stores whole tiles of plain sums to the slot kPartialSums, and runs no program.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

constexpr int kMostDotsRows = 4;
constexpr int kMostDotsColumns = 4;

// Without VNNI both sides are widened to 16 bits. With it, A has the sign that B lacks.
constexpr int dots_step_bytes(Isa isa) { return row_of(isa).lanes * (isa == Isa::avx2 ? 2 : 4); }

void emit_dots(Assembler& assembler);
// For the transposed product: Factors::a has the key's type of B, and Factors::b its type of A.
void emit_transposed_dots(Assembler& assembler);

}  // namespace gemm8::detail::jit
