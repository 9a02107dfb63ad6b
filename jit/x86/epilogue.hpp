// The one epilogue emitter: it runs the key's program on values in registers, and stores them.
#pragma once

#include "jit/x86/assembler.hpp"

namespace gemm8::detail::jit {

constexpr size_t operand_offset(int slot) {
  return offsetof(KernelArgs, operands) + slot * sizeof(OperandArg);
}

// `tile` is a make_tile() at Assembler::row and ::column, and leaves kEpilogueRegisters free.
// Overwrites every vector register.
// With `starts_from_column_terms`, sums that have no Factors::partial began as what
// load_column_terms() gives.
void emit_epilogue(Assembler& assembler, const Tile& tile, bool starts_from_column_terms = false);

// Fills one row of registers with minus the correction for a single zero point of A, or with zeros
// if the program has no such step.
void load_column_terms(Assembler& assembler, const Tile& row);

// Asks for the lines of C under the current tile in row `row + offset`. Overwrites rax.
void prefetch_output(Assembler& assembler, int offset);

}  // namespace gemm8::detail::jit
