// The checks that need the operands' addresses: none is null, and C shares no byte with another
// operand or with itself. Only an operand that is read just where C is written may be C.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// For a result of `rows` rows that is not empty, over all of `batch`.
void check_operands(const Problem& problem, const Member& member, int64_t rows, const Batch& batch);

}  // namespace gemm8::detail
