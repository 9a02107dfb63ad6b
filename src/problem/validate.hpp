// From descriptors to Problems. These read no operand, and leave the pointers of A, B and C to
// check_operands, since plans and size queries do without them.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// A Problem points into its descriptor's post-ops and batch strides.
void describe(const gemm8_matmul_desc& desc, Problem& problem);
void describe(const gemm8_elementwise_desc& desc, Problem& problem);
void describe(const gemm8_convolution_desc& desc, Problem& problem);

// For the describers: checks the epilogue and builds the program, once m, n, C, the scales and
// `packed` are set.
void describe_epilogue(const gemm8_epilogue& epilogue, Problem& problem);
// Takes B's type, and the scales and zero points that the descriptor did not give, from `packed`.
void use_packed(const gemm8_packed& packed, Problem& problem);
// Checks each operand's batch strides against problem.batch.
void check_batch_strides(const Problem& problem);

}  // namespace gemm8::detail
