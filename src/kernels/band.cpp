#include "src/kernels/band.hpp"

#include <cstring>

#include "src/base/vectorized.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {
namespace {

// Pixels with gaps between them, as one group of a convolution sees them, or a whole row as one.
struct Runs {
  const std::byte* from;
  int64_t stride, count, length;
  uint8_t flip;
};

// In the widest pieces that fit a run. The last piece may overlap the one before it.
template <int64_t kPiece>
void copy_runs(Runs runs, std::byte* to) {
  if constexpr (kPiece > 1) {
    if (runs.length < kPiece) return copy_runs<kPiece / 2>(runs, to);
  }
  using Piece [[gnu::vector_size(kPiece)]] = uint8_t;
  const Piece flips = Piece{} + runs.flip;
  const auto copy_piece = [&](int64_t at) {
    Piece bytes;
    std::memcpy(&bytes, runs.from + at, kPiece);
    bytes ^= flips;
    std::memcpy(to + at, &bytes, kPiece);
  };
  const int64_t last = runs.length - kPiece;
  for (; runs.count > 0; --runs.count, runs.from += runs.stride, to += runs.length) {
    for (int64_t at = 0; at < last; at += kPiece) copy_piece(at);
    copy_piece(last);
  }
}

}  // namespace

void copy_band(const BandSource& source, const BandArea& area, std::byte* to) {
  const Window& window = source.patches.horizontal;
  const int64_t channels = source.channels, stride = source.input.row_stride;
  const uint8_t flip = source.type == source.input.type ? 0 : kSignBit;
  const int pad = static_cast<uint8_t>(source.zero_point) ^ flip;
  const int64_t first = std::clamp<int64_t>(window.pad - area.left, 0, area.width);
  const int64_t end = std::clamp<int64_t>(window.pad + window.input - area.left, 0, area.width);
  const int64_t runs = stride == channels ? 1 : end - first;
  const int64_t length = stride == channels ? (end - first) * channels : channels;

  // The padding between two rows of input is written as one piece.
  std::byte* padding = to;
  for (int64_t y = 0; y < area.rows; ++y, to += area.width * channels) {
    const std::byte* row = input_row(source.patches, source.input, area.image, area.top + y);
    if (row == nullptr || first == end || channels == 0) continue;
    row += (area.left + first - window.pad) * stride;
    std::byte* const start = to + first * channels;
    std::memset(padding, pad, start - padding);
    padding = to + end * channels;
    if (runs == 1 && flip == 0) {
      std::memcpy(start, row, length);
    } else {
      vectorized([=] { copy_runs<32>({row, stride, runs, length, flip}, start); });
    }
  }
  std::memset(padding, pad, to - padding);
}

}  // namespace gemm8::detail
