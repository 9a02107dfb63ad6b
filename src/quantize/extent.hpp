// The interval that a scale must cover.
#pragma once

#include "src/base/view.hpp"

namespace gemm8::detail {

// The least and the greatest of some values and 0. They do not depend on the order in which the
// values are met, so every ISA and layout finds the same.
struct Extent {
  float least = 0;
  float most = 0;
};

inline Extent join(Extent a, Extent b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

constexpr int64_t kLeastAvx2Extent = 8;

// Of a contiguous row of at least kLeastAvx2Extent floats. Leaves out NaN, but not the infinities.
Extent extent_with_avx2(const View& row, int64_t count);

}  // namespace gemm8::detail
