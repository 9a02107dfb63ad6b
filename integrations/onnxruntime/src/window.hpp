// The geometry of convolutions and of pooling.
#pragma once

#include <optional>

#include "tensor.hpp"

namespace gemm8::ort {

struct Node;

struct Window {
  Convolution geometry;  // all but the input's size. One spatial axis has a height of 1
  size_t rank = 0;       // of the input

  Convolution over(const Shape& input) const;
  Shape output_shape(Shape input, int64_t channels) const;
};

// Each gives nothing if gemm8 cannot do it, or if the attributes make no sense.
std::optional<Window> convolution_window(const Node& node, const Shape& filter);
std::optional<Window> pooling_window(const Node& node);

// Both are images of bytes, with their channels last.
void max_pool(const Window& window, const Tensor& from, const Tensor& to);

}  // namespace gemm8::ort
