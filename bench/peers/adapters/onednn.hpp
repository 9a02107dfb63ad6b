// oneDNN, through its primitives with a user scratchpad.
#pragma once

#include <string>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::onednn {

std::string version();
// Only before the first primitive is made.
void cap_isa(gemm8_isa isa);

Call prepare(const gemm8_matmul_desc& desc, const Options& options);
Call prepare(const gemm8_elementwise_desc& desc, const Options& options);
Call prepare(const gemm8_convolution_desc& desc, const Options& options);
// The product as a 1 x 1 convolution. On AVX2 that primitive packs its weights and matmul does not.
Call prepare_as_convolution(const gemm8_matmul_desc& desc, const Options& options);
// dnnl_gemm_u8s8s32, for a bare product of row-major matrices.
Call prepare_gemm(const gemm8_matmul_desc& desc, const Options& options);

}  // namespace gemm8::peers::onednn
