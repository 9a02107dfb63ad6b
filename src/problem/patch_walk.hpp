// Steps through a convolution's output pixels without dividing, and knows the input under each.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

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

  bool is_padding(int64_t tap_y, int64_t tap_x) const {
    return !vertical_.is_inside(vertical_.position(y_, tap_y)) ||
           !horizontal_.is_inside(horizontal_.position(x_, tap_x));
  }

  // Null where the tap is on padding.
  const std::byte* pixel(int64_t tap_y, int64_t tap_x) const {
    if (is_padding(tap_y, tap_x)) return nullptr;
    const int64_t y = image_ * vertical_.input + vertical_.position(y_, tap_y);
    return input_.at(y * horizontal_.input + horizontal_.position(x_, tap_x), 0);
  }

  // The same two for the taps counted row by row.
  bool is_padding(int64_t tap) const {
    return is_padding(tap / horizontal_.taps, tap % horizontal_.taps);
  }
  const std::byte* pixel(int64_t tap) const {
    return pixel(tap / horizontal_.taps, tap % horizontal_.taps);
  }

  // How many patches from this one on differ in nothing but a step along the input's row.
  int64_t run_length() const {
    const int64_t room = horizontal_.input - 1 - horizontal_.position(x_, horizontal_.taps - 1);
    if (horizontal_.position(x_, 0) < 0 || room < 0) return 1;
    return std::min(horizontal_.output - x_, room / horizontal_.stride + 1);
  }

 private:
  const Window vertical_, horizontal_;
  const View input_;
  int64_t image_, y_, x_;
};

// The part of a run of output pixels that lies in one image. Pixels count from that image's first.
struct ImagePart {
  int64_t image;
  int64_t first, end;
  int64_t start;  // of the image's pixel 0, counted from the run's first
};

// Calls visit(part) for each image that the `count` output pixels from `first` on touch.
template <class Visit>
void for_each_image(const Patches& patches, int64_t first, int64_t count, Visit&& visit) {
  const int64_t pixels = patches.vertical.output * patches.horizontal.output;
  for (int64_t image = first / pixels; image * pixels < first + count; ++image) {
    const int64_t start = image * pixels - first;
    visit(ImagePart{image, std::max<int64_t>(-start, 0), std::min(pixels, count - start), start});
  }
}

// Row `y` of an image, counted from the top of its padding. Null if the row is padding.
inline const std::byte* input_row(const Patches& patches, const View& input, int64_t image,
                                  int64_t y) {
  const Window& vertical = patches.vertical;
  y -= vertical.pad;
  if (y < 0 || y >= vertical.input || patches.horizontal.input == 0) return nullptr;
  return input.at((image * vertical.input + y) * patches.horizontal.input, 0);
}

}  // namespace gemm8::detail
