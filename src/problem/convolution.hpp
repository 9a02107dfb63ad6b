// A convolution as a batch of products whose A is gathered.
//
// With groups, each is a member of the batch. Where each group has one input channel, all groups
// run side by side as the columns of one depthwise product, and the batch is over the outputs of a
// group instead: member q of Q has output channels q, q + Q, q + 2Q, ... Packed filters are stored
// in that arrangement, so it depends on the descriptor alone, and not on the kernel family.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

struct FilterShape {
  bool is_depthwise;
  int64_t k, n, count;  // of the matrices that it is multiplied or packed as
  int64_t in_channels;  // that each of them reads

  // In output channels.
  int64_t column_step() const { return is_depthwise ? count : 1; }
  int64_t member_step() const { return is_depthwise ? 1 : n; }
};

FilterShape check_filter_shape(const gemm8_convolution_desc& desc);
Geometry check_geometry(const gemm8_convolution_desc& desc);

// Fails if the padding is to be filled with a zero point that it cannot hold. Reads that operand.
void check_padding_value(const Problem& problem);

}  // namespace gemm8::detail
