#include "src/kernels/band.hpp"

#include <cstring>

#include "src/base/vectorized.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {

void copy_band(const BandSource& source, const BandArea& area, std::byte* to) {
  const Window& window = source.patches.horizontal;
  const int64_t channels = source.channels, stride = source.input.row_stride;
  const std::byte flip{source.type == source.input.type ? uint8_t{0} : kSignBit};
  const int pad = static_cast<int>(static_cast<std::byte>(source.zero_point) ^ flip);
  const int64_t first = std::clamp<int64_t>(window.pad - area.left, 0, area.width);
  const int64_t end = std::clamp<int64_t>(window.pad + window.input - area.left, 0, area.width);
  const int64_t runs = stride == channels ? 1 : end - first;
  const int64_t length = stride == channels ? (end - first) * channels : channels;

  // The padding between two rows of input is written as one piece.
  std::byte* padding = to;
  for (int64_t y = 0; y < area.rows; ++y, to += area.width * channels) {
    const std::byte* row = input_row(source.patches, source.input, area.image, area.top + y);
    if (row == nullptr || first == end) continue;
    row += (area.left + first - window.pad) * stride;
    std::byte* const start = to + first * channels;
    std::memset(padding, pad, start - padding);
    padding = to + end * channels;
    if (runs == 1 && flip == std::byte{}) {
      std::memcpy(start, row, length);
      continue;
    }
    vectorized([=] {
      for (int64_t run = 0; run < runs; ++run) {
        const std::byte* __restrict from = row + run * stride;
        std::byte* __restrict bytes = start + run * channels;
        for (int64_t i = 0; i < length; ++i) bytes[i] = from[i] ^ flip;
      }
    });
  }
  std::memset(padding, pad, to - padding);
}

}  // namespace gemm8::detail
