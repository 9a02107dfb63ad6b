// ONNX Runtime: a session for one layer, with constant weights and bound inputs and outputs.
#pragma once

#include <string>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::onnxruntime {

std::string version();

// Dense row-major matrices, with a scale and a bias per column or with neither.
Call prepare(const gemm8_matmul_desc& desc, const Options& options);
// MatMulNBits at accuracy level 4, which quantizes A, for a tensor that PlainBlocks takes.
Call prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor, const Options& options);

}  // namespace gemm8::peers::onnxruntime
