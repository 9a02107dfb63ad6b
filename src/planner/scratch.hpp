// Where things lie in one task's share of the workspace. Every size follows from the blocks.
#pragma once

#include "src/planner/schedule.hpp"

namespace gemm8::detail {

constexpr int kRowArrays = 5;     // see execute/input.hpp
constexpr int kWideDepth = 1024;  // the wide path's block of K

// Byte offsets, each a multiple of 64.
struct ScratchLayout {
  int64_t family;  // what it asks for
  int64_t row_arrays;
  int64_t a_block;
  int64_t a_chunk;
  int64_t a_floats;  // a chunk of a float A whose columns are not adjacent
  int64_t sheet;
  int64_t zero_point_terms;
  int64_t b_block;
  int64_t derived_b;    // for the families that want B in another form than the packed one
  int64_t column_sums;  // two arrays: over all K blocks so far, and over the latest
  int64_t partial_sums;
  int64_t staged;  // a block for each staged operand
  int64_t wide;
  int64_t bytes;

  int64_t sums_stride;  // of a row of 32-bit values, in partial_sums, staged and the terms
};

ScratchLayout make_scratch_layout(const Shape& shape, const Schedule& schedule);

}  // namespace gemm8::detail
