// The calls into gemm8 that a problem stands for, beyond library() itself.
#pragma once

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// Throws the library's message unless `status` is GEMM8_OK.
void require_ok(gemm8_status status);

// Shows the kernels that the problem needs on `isa`, which the host may lack.
void visit_kernels(Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit, void* user_data);

}  // namespace gemm8::driver
