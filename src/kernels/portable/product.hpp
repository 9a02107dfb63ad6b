// The family in plain C++, for any CPU and for hosts that refuse executable memory.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail {

// Adds the products of `depth` bytes of `a` with a panel to its 16 `sums`, modulo 2^32.
void add_panel_products(const std::byte* a, Type a_type, const std::byte* panel, Type b_type,
                        int64_t depth, uint32_t* sums);

}  // namespace gemm8::detail
