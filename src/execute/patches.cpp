#include "src/execute/patches.hpp"

#include <cstring>

#include "src/base/vectorized.hpp"

namespace gemm8::detail {
namespace {

// Steps through the output pixels without dividing, and knows the input under each.
class PatchWalk {
 public:
  PatchWalk(const Patches& patches, const View& input, int64_t row)
      : vertical_(patches.vertical),
        horizontal_(patches.horizontal),
        input_(input),
        image_(row / (vertical_.output * horizontal_.output)),
        y_(row / horizontal_.output % vertical_.output),
        x_(row % horizontal_.output) {}

  // By at most run_length().
  void advance(int64_t count) {
    x_ += count;
    if (x_ < horizontal_.output) return;
    x_ = 0;
    if (++y_ < vertical_.output) return;
    y_ = 0;
    ++image_;
  }

  // Null where the tap is on padding.
  const std::byte* pixel(int64_t tap_y, int64_t tap_x) const {
    const int64_t y = position(vertical_, y_, tap_y);
    const int64_t x = position(horizontal_, x_, tap_x);
    if (y < 0 || y >= vertical_.input || x < 0 || x >= horizontal_.input) return nullptr;
    return input_.at((image_ * vertical_.input + y) * horizontal_.input + x, 0);
  }

  // How many patches from this one on differ in nothing but a step along the input's row.
  int64_t run_length() const {
    const int64_t room = horizontal_.input - 1 - position(horizontal_, x_, horizontal_.taps - 1);
    if (position(horizontal_, x_, 0) < 0 || room < 0) return 1;
    return std::min(horizontal_.output - x_, room / horizontal_.stride + 1);
  }

 private:
  static int64_t position(const Window& window, int64_t output, int64_t tap) {
    return output * window.stride + tap * window.dilation - window.pad;
  }

  const Window vertical_, horizontal_;
  const View input_;
  int64_t image_, y_, x_;
};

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

void point_at_taps(const Patches& patches, const View& input, const PatchRange& range,
                   const std::byte* pad, std::byte* to, int64_t to_stride) {
  using Addresses [[gnu::vector_size(32)]] = uintptr_t;
  const int64_t taps_x = patches.horizontal.taps;
  const int64_t step = patches.horizontal.stride * input.row_stride;
  const int64_t first_y = range.first / taps_x, first_x = range.first % taps_x;
  vectorized([&] {
    for_each_run(patches, input, range, [&](int64_t row, int64_t count, const PatchWalk& walk) {
      int64_t y = first_y, x = first_x;
      for (int64_t tap = 0; tap < range.depth; tap += 4) {
        Addresses taps{}, steps{};
        for (int i = 0; i < 4; ++i) {
          const std::byte* pixel = walk.pixel(y, x);
          taps[i] = reinterpret_cast<uintptr_t>(pixel != nullptr ? pixel : pad);
          steps[i] = pixel != nullptr ? step : 0;
          x = x + 1 < taps_x ? x + 1 : 0;
          y += x == 0 ? 1 : 0;
        }
        std::byte* next = to + row * to_stride + tap * sizeof(void*);
        for (int64_t i = 0; i < count; ++i, next += to_stride, taps += steps) {
          std::memcpy(next, &taps, sizeof taps);
        }
      }
    });
  });
}

}  // namespace gemm8::detail
