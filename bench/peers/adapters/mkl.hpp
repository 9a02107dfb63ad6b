// MKL's cblas_gemm_s8u8s32. It has no epilogue, so gemm8's elementwise pass follows it as one.
#pragma once

#include <string>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::mkl {

std::string version();
// Only before the first product. MKL heeds it on Intel's CPUs alone.
void cap_isa(gemm8_isa isa);

Call prepare(const gemm8_matmul_desc& desc, const Options& options);

}  // namespace gemm8::peers::mkl
