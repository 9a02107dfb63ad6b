#include "window.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "graph.hpp"

namespace gemm8::ort {
namespace {

template <class Byte>
void pool_bytes(const Convolution& c, const Byte* input, const Shape& output_shape, Byte* output) {
  const int64_t channels = output_shape[1], width = c.width, columns = output_shape[3];
  for (int64_t row = 0; row < c.batch * output_shape[2]; ++row) {
    const Byte* image = input + row / output_shape[2] * c.height * width * channels;
    const int64_t top = row % output_shape[2] * c.stride_height - c.pad_top;
    const int64_t bottom = std::min(top + c.kernel_height, c.height);
    for (int64_t column = 0; column < columns; ++column, output += channels) {
      const int64_t left = column * c.stride_width - c.pad_left;
      const int64_t right = std::min(left + c.kernel_width, width);
      std::fill_n(output, channels, std::numeric_limits<Byte>::min());
      for (int64_t y = std::max<int64_t>(top, 0); y < bottom; ++y) {
        for (int64_t x = std::max<int64_t>(left, 0); x < right; ++x) {
          const Byte* tap = image + (y * width + x) * channels;
          for (int64_t j = 0; j < channels; ++j) output[j] = std::max(output[j], tap[j]);
        }
      }
    }
  }
}

}  // namespace

Convolution Window::over(const Shape& input) const {
  Convolution convolution = geometry;
  convolution.batch = input[0];
  convolution.depth = rank == 5 ? input[2] : 0;
  convolution.height = rank == 3 ? 1 : input.end()[-2];
  convolution.width = input.back();
  return convolution;
}

Shape Window::output_shape(Shape input, int64_t channels) const {
  const Convolution convolution = over(input);
  const auto [height, width] = convolution.output_size();
  input[1] = channels;
  if (rank == 5) input[2] = convolution.output_depth();
  if (rank > 3) input.end()[-2] = height;
  input.back() = width;
  return input;
}

std::optional<Window> convolution_window(const Node& node, const Shape& filter) {
  if (filter.size() < 3 || filter.size() > 5) return {};
  const size_t axes = filter.size() - 2;
  const Shape kernel(filter.begin() + 2, filter.end()), ones(axes, 1), zeros(2 * axes, 0);
  const std::string mode = node.text("auto_pad", "NOTSET");
  const Shape strides = node.integers("strides", ones), gaps = node.integers("dilations", ones);
  const Shape pads = mode == "NOTSET" ? node.integers("pads", zeros) : zeros;
  const int64_t groups = node.integer("group", 1);
  if (node.integers("kernel_shape", kernel) != kernel || strides.size() != axes ||
      gaps.size() != axes || pads.size() != 2 * axes || groups < 1 || filter[0] % groups != 0 ||
      std::ranges::min(strides) < 1 || std::ranges::min(gaps) < 1 || std::ranges::min(pads) < 0) {
    return {};
  }
  Convolution c;
  c.groups = groups;
  c.out_channels = filter[0];
  c.in_channels = filter[1] * groups;
  c.kernel_height = 1;
  if (mode == "SAME_UPPER") c.padding = GEMM8_PAD_SAME;
  if (mode == "SAME_LOWER") c.padding = GEMM8_PAD_SAME_LOWER;
  const std::array fields = {
      std::tie(c.kernel_depth, c.stride_depth, c.dilation_depth, c.pad_front, c.pad_back),
      std::tie(c.kernel_height, c.stride_height, c.dilation_height, c.pad_top, c.pad_bottom),
      std::tie(c.kernel_width, c.stride_width, c.dilation_width, c.pad_left, c.pad_right)};
  for (size_t i = 0; i < axes; ++i) {
    auto axis = fields[fields.size() - axes + i];
    axis = std::tie(kernel[i], strides[i], gaps[i], pads[i], pads[axes + i]);
  }
  return Window{c, filter.size()};
}

std::optional<Window> pooling_window(const Node& node) {
  const Shape kernel = node.integers("kernel_shape", {});
  const bool gives_indices = node.outputs.size() > 1 && node.outputs[1];
  if (kernel.size() != 2 || gives_indices || node.integer("ceil_mode", 0) != 0) return {};
  const std::optional<Window> window = convolution_window(node, {1, 1, kernel[0], kernel[1]});
  if (!window) return {};
  const Convolution& c = window->geometry;
  const bool is_plain = c.padding == GEMM8_PAD_GIVEN && c.dilation_height * c.dilation_width == 1 &&
                        std::max(c.pad_top, c.pad_bottom) < c.kernel_height &&
                        std::max(c.pad_left, c.pad_right) < c.kernel_width;
  return is_plain ? window : std::nullopt;
}

void max_pool(const Window& window, const Tensor& from, const Tensor& to) {
  const auto pool = [&]<class Byte>(Byte) {
    pool_bytes(window.over(from.shape), static_cast<const Byte*>(from.data), to.shape,
               static_cast<Byte*>(to.writable()));
  };
  from.type == GEMM8_U8 ? pool(uint8_t{}) : pool(int8_t{});
}

}  // namespace gemm8::ort
