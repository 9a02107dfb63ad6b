// Kernel families read images of bytes in two dimensions. An input of floats, or in three
// dimensions, is shown to them as a sheet: such an image, with its padding written out. Each task
// makes only the rows under its current block (execute/sheet_rows.hpp).
//
// Where the windows of neighbouring outputs overlap and have no gaps, the sheet is just the padded
// image. Otherwise each row of output, in any plane, has its own copy of the rows under its taps.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

inline bool sheet_shares_rows(const Geometry& geometry) {
  const Window& vertical = geometry.vertical;
  return geometry.planes.is_trivial() && vertical.dilation == 1 && vertical.taps >= vertical.stride;
}

// The same patches of `channels` channels, as they lie in the sheet.
inline Patches patches_in_sheet(const Geometry& geometry, int64_t channels) {
  Patches patches{geometry.vertical, geometry.horizontal, channels, false};
  if (!sheet_shares_rows(geometry)) {
    const int64_t taps = geometry.planes.taps * geometry.vertical.taps;
    patches.vertical = {.output = geometry.planes.output * geometry.vertical.output,
                        .taps = taps,
                        .stride = taps,
                        .dilation = 1};
  }
  for (Window* window : {&patches.vertical, &patches.horizontal}) {
    window->input = window->span(window->output);
    window->pad = 0;
  }
  return patches;
}

// Under any `pixels` neighbouring output pixels, and one more row of them, which a family that
// works on pairs of rows may read.
inline int64_t most_sheet_bytes(const Patches& patches, int64_t pixels) {
  const Window &vertical = patches.vertical, &horizontal = patches.horizontal;
  const int64_t rows = ceil_div(pixels - 1, horizontal.output) + 2;
  const int64_t images = ceil_div(pixels - 1, vertical.output * horizontal.output) + 1;
  return (rows * vertical.stride + images * (vertical.taps - vertical.stride)) * horizontal.input *
         patches.channels;
}

}  // namespace gemm8::detail
