// AMD's AOCL: the aocl_gemm functions of AOCL-BLAS 5.3, with their fused post-ops.
#pragma once

#include <string>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::aocl {

std::string version();

// These need AVX512-VNNI.
Call prepare(const gemm8_matmul_desc& desc, const Options& options);
Call prepare(const gemm8_elementwise_desc& desc, const Options& options);
// Only a 1 x 1 convolution of stride 1, which is a product.
Call prepare(const gemm8_convolution_desc& desc, const Options& options);

}  // namespace gemm8::peers::aocl
