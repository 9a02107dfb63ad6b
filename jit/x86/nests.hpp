// The loop nests. Each fills accumulators in its own way and hands them to emit_epilogue.
#pragma once

#include "jit/x86/assembler.hpp"

namespace gemm8::detail::jit {

void emit_pass_nest(Assembler& assembler);  // no product
void emit_tile_nest(Assembler& assembler);  // a register tile over all of K: VNNI and depthwise
void emit_slab_nest(Assembler& assembler);  // all rows over a slab of K that stays in L1: AVX2
void emit_amx_nest(Assembler& assembler);

}  // namespace gemm8::detail::jit
