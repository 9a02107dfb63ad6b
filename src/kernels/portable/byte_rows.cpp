// x86 has its own form of these, in kernels/x86/.
#ifndef __x86_64__
#include "src/kernels/byte_rows.hpp"

#include "src/base/scalar.hpp"

namespace gemm8::detail {

void add_row_sums(const Chunk& chunk, int32_t* sums) {
  for (int64_t i = 0; i < chunk.rows; ++i) {
    uint32_t sum = 0;
    for (int64_t k = 0; k < chunk.depth; ++k) {
      sum += load_integer(chunk.bytes.at(i, 0) + k, chunk.bytes.type);
    }
    add_wrapping(sums[i], sum);
  }
}

void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride) {
  const std::byte flip{chunk.bytes.type == type ? uint8_t{0} : kSignBit};
  for (int64_t i = 0; i < chunk.rows; ++i) {
    const std::byte* from = chunk.bytes.at(i, 0);
    std::byte* row = to + i * to_stride;
    for (int64_t k = 0; k < chunk.depth; ++k) row[k] = from[k] ^ flip;
    std::fill(row + chunk.depth, row + round_up(chunk.depth, kPanelDepthStep), std::byte{});
  }
}

}  // namespace gemm8::detail
#endif
