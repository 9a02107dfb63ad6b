#include "bench/peers/adapters/plain_blocks.hpp"

#include <string_view>

#include "ref/number.hpp"

namespace gemm8::peers {

PlainBlocks::PlainBlocks(const gemm8_pack_desc& tensor, bool is_signed) {
  const std::string_view type = tensor.gguf_type;
  require(type == "Q4_0" || type == "Q8_0", "it has no form for this GGUF type");
  bits = type == "Q4_0" ? 4 : 8;
  const int64_t size = kSize * bits / 8;
  scales.resize(tensor.k * tensor.n / kSize);
  codes.resize(scales.size() * size);
  // Q8_0 is signed, and Q4_0 is not.
  const int flip = bits == 8 ? (is_signed ? 0 : 0x80) : (is_signed ? 0x88 : 0);
  const auto* block = static_cast<const uint8_t*>(tensor.b.data);
  for (size_t index = 0; index < scales.size(); ++index, block += 2 + size) {
    scales[index] = ref::decode_f16(block[0] | block[1] << 8);
    const uint8_t* from = block + 2;
    uint8_t* __restrict to = &codes[index * size];
    if (bits == 8) {
      for (int64_t i = 0; i < kSize; ++i) to[i] = from[i] ^ flip;
      continue;
    }
    // Q4_0 has weights 0 to 15 in the low halves of its bytes.
    for (int64_t i = 0; i < kSize / 4; ++i) {
      to[i] = ((from[2 * i] & 15) | from[2 * i + 1] << 4) ^ flip;
      to[i + kSize / 4] = (from[2 * i] >> 4 | (from[2 * i + 1] & 0xF0)) ^ flip;
    }
  }
}

}  // namespace gemm8::peers
