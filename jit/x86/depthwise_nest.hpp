// Depthwise convolution, where each column is a channel and has its own values of A.
//
// A tile is a few neighbouring output pixels. The kernel interleaves the input pixels of several
// rows, so that each lane holds one channel of all of them and one instruction multiplies that many
// taps. Those rows are called a stack. Each stacked pixel then serves every output pixel and every
// tap across that lies over it.
//
// The input is u8, padded, and readable for a vector past its end:
//
//   Factors::a.data        the first input pixel under output pixel 0
//   Factors::a.row_stride  from one input pixel to the next
//   Factors::a.col_stride  from one row of a stack to the next
//   Factors::segments      the offset of each stack: segment_count full ones, then `depth` short
//   ones
//
// A panel of B starts with a line of minus the sums of its weights. Times A's zero point, that is
// what the sums start from. Then each stack has a line for each tap across.
#pragma once

#include <bit>

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

// KernelKey::variant.
struct DepthwiseWindow {
  static constexpr int kMostTaps = 15;
  static constexpr int kMostStride = 3;

  uint8_t taps : 4;        // across
  uint8_t stride : 2;      // in input pixels
  uint8_t short_rows : 2;  // in a short stack, or 0 if there is none
};

// Stacks of four rows, and s8 weights. Leaves the tile 8 registers fewer. Needs VNNI.
void emit_depthwise_bytes(Assembler& assembler);
// Stacks of two rows, and s16 weights.
void emit_depthwise_words(Assembler& assembler);

}  // namespace gemm8::detail::jit
