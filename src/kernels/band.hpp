// A band is a copy of some rows of a convolution's input, with their padding written out and no
// gaps between pixels. In it, every output pixel finds its taps at the same offsets.
#pragma once

#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {

struct BandSource {
  const Patches& patches;
  View input;        // from the first channel that is wanted
  int64_t channels;  // that are wanted
  int32_t zero_point;
  Type type;  // of the band. A change of type shifts the values by 128
};

// Positions count from the top left corner of the padding.
struct BandArea {
  int64_t image;
  int64_t top, rows;
  int64_t left, width;
};

void copy_band(const BandSource& source, const BandArea& area, std::byte* to);

}  // namespace gemm8::detail
