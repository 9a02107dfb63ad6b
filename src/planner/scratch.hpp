// Where things lie in one task's share of the workspace. Every size follows from the blocks.
#pragma once

#include "src/kernels/tiles.hpp"
#include "src/planner/schedule.hpp"

namespace gemm8::detail {

// Rows of bytes, with strides that keep neighbours out of each other's cache sets.
constexpr int64_t padded_row_bytes(int64_t bytes) { return round_up(bytes, 64) | 64; }

// Pointers to taps are written four at a time.
constexpr int64_t tap_row_bytes(int64_t taps) { return round_up(taps, 4) * int64_t{sizeof(void*)}; }

constexpr int kRowArrays = 5;     // see run/input.hpp
constexpr int kWideDepth = 1024;  // the wide path's block of K

// Byte offsets, each a multiple of 64.
struct ScratchLayout {
  int64_t kernel;
  int64_t row_arrays;
  int64_t a_block;
  int64_t a_chunk;
  int64_t a_floats;  // a chunk of a float A whose columns are not adjacent
  int64_t pad_pixel;
  int64_t b_block;
  int64_t derived_b;    // for the methods that want B in another form than the packed one
  int64_t column_sums;  // two arrays: over all K blocks so far, and over the latest
  int64_t partial_sums;
  int64_t staged;  // a block for each staged operand
  int64_t wide;
  int64_t bytes;

  int64_t sums_stride;  // of a row of 32-bit values, in partial_sums and staged
};

ScratchLayout make_scratch_layout(const Problem& problem, const Schedule& schedule);

}  // namespace gemm8::detail
