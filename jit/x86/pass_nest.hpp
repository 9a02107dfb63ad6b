// The epilogue alone. Factors::a holds the values, of any type.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

constexpr int kMostPassRows = 3;  // which share each load of a scale or a bias

void emit_pass(Assembler& assembler);

}  // namespace gemm8::detail::jit
