// ggml, as scripts/setup builds it: a graph of one product, which quantizes A itself.
#pragma once

#include <string>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::ggml {

// Before any other entry. A build of ggml has one ISA: "native", which is the default, or "avx2".
void choose_build(const std::string& name);
std::string version();

// A dense f32 A and C, without an epilogue. Packed weights are those that ggml repacks as it loads.
Call prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor, const Options& options);

}  // namespace gemm8::peers::ggml
