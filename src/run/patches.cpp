#include "src/run/patches.hpp"

#include <cstring>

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

  void advance() {
    if (++x_ < horizontal_.output) return;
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

  // Whether this patch and the one before lie side by side, with no padding left or right.
  bool follows_in_step() const {
    return x_ > 0 && position(horizontal_, x_ - 1, 0) >= 0 &&
           position(horizontal_, x_, horizontal_.taps - 1) < horizontal_.input;
  }

 private:
  static int64_t position(const Window& window, int64_t output, int64_t tap) {
    return output * window.stride + tap * window.dilation - window.pad;
  }

  const Window vertical_, horizontal_;
  const View input_;
  int64_t image_, y_, x_;
};

// Patches are mostly short runs, for which a call to memcpy costs more than the copy.
void copy_run(std::byte* to, const std::byte* from, int64_t count) {
  constexpr int64_t kStep = 16;
  if (count < kStep || count > 8 * kStep) return static_cast<void>(std::memcpy(to, from, count));
  for (int64_t i = 0; i + kStep < count; i += kStep) std::memcpy(to + i, from + i, kStep);
  std::memcpy(to + count - kStep, from + count - kStep, kStep);
}

}  // namespace

void gather_patches(const Patches& patches, const View& input, const PatchRange& range,
                    std::byte pad, std::byte* to, int64_t to_stride) {
  const int64_t channels = patches.channels;
  const int64_t taps_x = patches.horizontal.taps;
  const bool taps_are_adjacent = patches.horizontal.dilation == 1 && input.row_stride == channels;
  const int64_t first_y = range.first / (taps_x * channels);
  const int64_t end = range.first + range.depth;
  PatchWalk walk(patches, input, range.row);
  for (int64_t i = 0; i < range.rows; ++i, walk.advance(), to += to_stride) {
    // Writes what the range has of the `count` values that start at `k`.
    const auto put = [&](int64_t k, int64_t count, const std::byte* from) {
      const int64_t first = std::max(k, range.first);
      const int64_t last = std::min(k + count, end);
      if (first >= last) return;
      if (from != nullptr)
        return copy_run(to + (first - range.first), from + (first - k), last - first);
      std::memset(to + (first - range.first), static_cast<int>(pad), last - first);
    };
    for (int64_t y = first_y, k = y * taps_x * channels; k < end; ++y, k += taps_x * channels) {
      const std::byte* left = walk.pixel(y, 0);
      if (taps_are_adjacent && left != nullptr && walk.pixel(y, taps_x - 1) != nullptr) {
        put(k, taps_x * channels, left);
        continue;
      }
      for (int64_t x = 0; x < taps_x; ++x) put(k + x * channels, channels, walk.pixel(y, x));
    }
  }
}

void point_at_taps(const Patches& patches, const View& input, const PatchRange& range,
                   const std::byte* pad, const std::byte** to) {
  const int64_t taps_x = patches.horizontal.taps;
  const int64_t step = patches.horizontal.stride * input.row_stride;
  const int64_t depth = range.depth;
  PatchWalk walk(patches, input, range.row);
  for (int64_t i = 0; i < range.rows; ++i, walk.advance(), to += depth) {
    if (i > 0 && walk.follows_in_step()) {
      for (int64_t tap = 0; tap < depth; ++tap) {
        to[tap] = to[tap - depth] == pad ? pad : to[tap - depth] + step;
      }
      continue;
    }
    int64_t y = range.first / taps_x, x = range.first % taps_x;
    for (int64_t tap = 0; tap < depth; ++tap) {
      const std::byte* pixel = walk.pixel(y, x);
      to[tap] = pixel != nullptr ? pixel : pad;
      if (++x == taps_x) x = 0, ++y;
    }
  }
}

}  // namespace gemm8::detail
