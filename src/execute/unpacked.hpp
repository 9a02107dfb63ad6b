// Method::unpacked: a plain B is multiplied where it lies, since for a row or two of A packing it
// would be most of the work. A pass kernel then runs the epilogue on the sums.
//
// This one AVX2 form serves every vector ISA, since packing is AVX2 code on all of them. It
// multiplies in 16 bits, where nothing saturates and A's zero point can be taken off first, so no
// column sums are needed.
#pragma once

#include "src/base/view.hpp"
#include "src/kernels/tiles.hpp"

namespace gemm8::detail {

struct UnpackedBlock {
  int64_t rows, columns, depth;
  OperandArg a;            // from widen_rows
  View b;                  // its rows or its columns are contiguous
  View sums;               // s32, with room for whole strips of columns
  bool is_first, is_last;  // among the blocks of K; the sums have a meaning only after the last
};

void multiply_unpacked(const UnpackedBlock& block);

}  // namespace gemm8::detail
