// Judges one product with grouped weights, from the descriptor that they were packed by.
#pragma once

#include "ref/grid.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {

Verdict check_grouped_member(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                             const Locator& locator);
// The same where only A has groups, and B is the descriptor's.
Verdict check_member_with_grouped_a(const gemm8_matmul_desc& desc, const Locator& locator);

}  // namespace gemm8::ref
