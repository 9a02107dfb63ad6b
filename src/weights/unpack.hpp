// Packed weights back to a plain matrix.
#pragma once

#include "src/base/view.hpp"
#include "src/weights/packed.hpp"

namespace gemm8::detail {

struct UnpackTarget {
  View b;                     // the first matrix: of the packed type, or f32
  int64_t matrix_stride = 0;  // in bytes
};

void unpack(const gemm8_packed& packed, const UnpackTarget& target);

}  // namespace gemm8::detail
