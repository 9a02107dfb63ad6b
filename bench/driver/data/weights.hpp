// B as gemm8_pack gets it, and the plain bytes that packing must amount to.
#pragma once

#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

// `product.desc` points to `b` and its operands as they were drawn. Fills in the rest of `product`,
// and replaces float, grouped or shortlisted weights in the descriptor, without the library's help.
void describe_weights(const Case& c, const Tensor& b, Key key, Problem& problem, Product& product);

}  // namespace gemm8::driver
