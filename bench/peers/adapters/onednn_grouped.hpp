// oneDNN's matmul on weights with scales along K.
#pragma once

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::onednn {

// Both take a dense f32 A and C without an epilogue, and a tensor that PlainBlocks takes.
// oneDNN does not quantize A, so that is done here, once, and the call is spared it.
Call prepare_quantized(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor,
                       const Options& options);
// The weights become floats in the call: bf16, if the CPU multiplies those.
Call prepare_decompressing(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor,
                           const Options& options);

}  // namespace gemm8::peers::onednn
