// The weights of a Q4_0 or Q8_0 tensor, for the peers that read no GGUF.
#pragma once

#include <vector>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers {

struct PlainBlocks {
  static constexpr int64_t kSize = 32;

  // Unsigned codes have 2^(bits - 1) added. Throws Unsupported for any other type of tensor.
  PlainBlocks(const gemm8_pack_desc& tensor, bool is_signed);

  int64_t bits;
  std::vector<uint8_t> codes;  // column after column, the low half of a byte first
  std::vector<float> scales;   // in the same order
};

}  // namespace gemm8::peers
