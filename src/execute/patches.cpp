#include "src/execute/patches.hpp"

#include <cstring>

#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {
namespace {

// Patches are mostly short pieces, for which a call to memcpy costs more than the copy.
void copy_pieces(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                 int64_t pieces, int64_t size) {
  constexpr int64_t kStep = 16;
  for (; pieces > 0; --pieces, to += to_stride, from += from_stride) {
    if (size < kStep || size > 8 * kStep) {
      std::memcpy(to, from, size);
      continue;
    }
    std::memcpy(to, from, kStep);
    for (int64_t i = size - kStep; i > 0; i -= kStep) std::memcpy(to + i, from + i, kStep);
  }
}

// Calls visit(i, count, walk) for each run of patches, from row i of the range on.
template <class Visit>
void for_each_run(const Patches& patches, const View& input, const PatchRange& range,
                  Visit&& visit) {
  PatchWalk walk(patches, input, range.row);
  for (int64_t i = 0, count = 0; i < range.rows; i += count, walk.advance(count)) {
    count = std::min(walk.run_length(), range.rows - i);
    visit(i, count, walk);
  }
}

}  // namespace

void gather_patches(const Patches& patches, const View& input, const PatchRange& range,
                    std::byte pad, std::byte* to, int64_t to_stride) {
  // A single column has the same patches as a single row, in which they come in runs.
  if (patches.horizontal.is_trivial() && !patches.vertical.is_trivial()) {
    const Patches row{patches.horizontal, patches.vertical, patches.channels, patches.is_padded};
    return gather_patches(row, input, range, pad, to, to_stride);
  }
  const int64_t channels = patches.channels;
  const int64_t taps_x = patches.horizontal.taps;
  const int64_t step = patches.horizontal.stride * input.row_stride;
  const bool taps_are_adjacent = patches.horizontal.dilation == 1 && input.row_stride == channels;
  const int64_t first_y = range.first / (taps_x * channels);
  const int64_t end = range.first + range.depth;
  for_each_run(patches, input, range, [&](int64_t row, int64_t count, const PatchWalk& walk) {
    // Writes what the range has of the `size` values that start at `k`.
    const auto put = [&](int64_t k, int64_t size, const std::byte* from) {
      const int64_t first = std::max(k, range.first);
      size = std::min(k + size, end) - first;
      if (size <= 0) return;
      std::byte* piece = to + row * to_stride + (first - range.first);
      if (from != nullptr)
        return copy_pieces(piece, to_stride, from + (first - k), step, count, size);
      for (int64_t i = 0; i < count; ++i) std::fill_n(piece + i * to_stride, size, pad);
    };
    for (int64_t y = first_y, k = y * taps_x * channels; k < end; ++y, k += taps_x * channels) {
      const std::byte* left = walk.pixel(y, 0);
      if (taps_are_adjacent && left != nullptr && walk.pixel(y, taps_x - 1) != nullptr) {
        put(k, taps_x * channels, left);
        continue;
      }
      for (int64_t x = 0; x < taps_x; ++x) put(k + x * channels, channels, walk.pixel(y, x));
    }
  });
}

}  // namespace gemm8::detail
