// Products in which A or B has groups along K.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// A's scale and zero point, if either has a k_group.
void describe_groups_of_a(const gemm8_matmul_desc& desc, Problem& problem);
// Sets Problem::groups, once A and B are described.
void describe_links(const gemm8_matmul_desc& desc, Problem& problem);

// Fails if a zero point of A could take a link's sum past 32 bits. Reads that operand.
void check_zero_points_with_groups(const Problem& problem, const Member& member, int64_t row,
                                   int64_t rows);

}  // namespace gemm8::detail
