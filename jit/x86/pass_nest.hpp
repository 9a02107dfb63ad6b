// The epilogue alone. Factors::a holds the values, of any type.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

void emit_pass(Assembler& assembler);

}  // namespace gemm8::detail::jit
