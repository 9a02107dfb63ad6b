// The oracle's convolution: a product of the patches of the input less its zero points, in which
// padding is 0.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "ref/epilogue.hpp"
#include "ref/oracle.hpp"
#include "ref/quantize.hpp"

namespace gemm8::ref {
namespace {

int64_t or_one(int64_t value) { return value == 0 ? 1 : value; }

// One direction of a convolution.
struct Axis {
  int64_t size, kernel, stride, dilation, pad_before, pad_after;

  int64_t outputs() const {
    const int64_t room = size + pad_before + pad_after - (kernel - 1) * dilation - 1;
    return room < 0 ? 0 : room / stride + 1;
  }
  // Negative in the padding.
  int64_t input_at(int64_t output, int64_t tap) const {
    const int64_t at = output * stride + tap * dilation - pad_before;
    return at < size ? at : -1;
  }
};

using Axes = std::array<Axis, 3>;

Axes axes_of(const gemm8_convolution_desc& desc) {
  Axes axes{
      {{desc.kernel_depth == 0 ? 1 : desc.depth, or_one(desc.kernel_depth),
        or_one(desc.stride_depth), or_one(desc.dilation_depth), desc.pad_front, desc.pad_back},
       {desc.height, desc.kernel_height, or_one(desc.stride_height), or_one(desc.dilation_height),
        desc.pad_top, desc.pad_bottom},
       {desc.width, desc.kernel_width, or_one(desc.stride_width), or_one(desc.dilation_width),
        desc.pad_left, desc.pad_right}}};
  for (Axis& axis : axes) {
    // Pads the two ends in turn, until there are enough outputs.
    bool pads_end = desc.padding == GEMM8_PAD_SAME;
    for (; desc.padding != GEMM8_PAD_GIVEN && axis.outputs() * axis.stride < axis.size;
         pads_end = !pads_end) {
      ++(pads_end ? axis.pad_after : axis.pad_before);
    }
  }
  return axes;
}

// The input in 8 bits, less its zero points.
struct Input {
  std::vector<int64_t> differences;  // dense
  std::vector<float> scales;         // of a float input, for each output pixel
};

Input read_input(const gemm8_convolution_desc& desc, int64_t pixels, int64_t output_pixels,
                 const Locator& locator) {
  const int64_t channels = desc.in_channels;
  const Grid values = locator.matrix(desc.input, channels);
  const Grid zero_points = locator.integers(desc.input_zero_point);
  Input input;
  std::vector<int32_t> line(channels), zeros(channels);
  const auto append = [&](const Grid& bytes, int64_t rows, const Grid& zero_point) {
    zero_point.read(0, 0, channels, zeros.data());
    for (int64_t row = 0; row < rows; ++row) {
      bytes.read(row, 0, channels, line.data());
      for (int64_t j = 0; j < channels; ++j)
        input.differences.push_back(int64_t{line[j]} - zeros[j]);
    }
  };
  if (is_integer(desc.input.type)) {
    append(values, desc.batch * pixels, zero_points);
    return input;
  }
  gemm8_quantization how = desc.input_quantization;
  const int64_t together = std::exchange(how.form, 0) == GEMM8_PER_ROW ? 1 : desc.batch;
  for (int64_t image = 0; image < desc.batch; image += together) {
    const Quantized quantized =
        quantize(together * pixels, channels, values.from_row(image * pixels), how,
                 locator.floats(desc.input_scale), zero_points);
    append(grid_over(quantized.bytes, quantized.type, channels, 1), together * pixels,
           grid_over(quantized.zero_points, GEMM8_S32, 0, 0));
    input.scales.resize((image + together) * output_pixels, quantized.scales[0]);
  }
  std::vector<float> floats(channels);
  for (int64_t row = 0; desc.propagate_nan != 0 && row < desc.batch * pixels; ++row) {
    values.read(row, 0, channels, floats.data());
    if (std::ranges::all_of(floats, [](float x) { return std::isfinite(x); })) continue;
    std::fill_n(input.scales.begin() + row / pixels * output_pixels, output_pixels, NAN);
  }
  return input;
}

// A row for each of `rows` output pixels, with the values under the kernel in the order of a
// filter.
std::vector<int32_t> gather_patches(int64_t rows, const Axes& axes, int64_t channels,
                                    const Grid& input) {
  const auto& [z, y, x] = axes;
  const int64_t taps = z.kernel * y.kernel * x.kernel;
  std::vector<int32_t> patches(rows * taps * channels);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t line = row / x.outputs(), plane = line / y.outputs();
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t iz = z.input_at(plane % z.outputs(), tap / x.kernel / y.kernel);
      const int64_t iy = y.input_at(line % y.outputs(), tap / x.kernel % y.kernel);
      const int64_t ix = x.input_at(row % x.outputs(), tap % x.kernel);
      if (iz < 0 || iy < 0 || ix < 0) continue;
      input.read(((plane / z.outputs() * z.size + iz) * y.size + iy) * x.size + ix, 0, channels,
                 patches.data() + (row * taps + tap) * channels);
    }
  }
  return patches;
}

// In base 256, from the highest down, and each with the sign of its value.
std::vector<std::vector<int32_t>> digits_of(std::vector<int64_t> values) {
  std::vector<std::vector<int32_t>> digits;
  do {
    std::vector<int32_t>& digit = *digits.emplace(digits.begin(), values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      digit[i] = static_cast<int32_t>(values[i] % 256);
      values[i] /= 256;
    }
  } while (std::ranges::any_of(values, [](int64_t rest) { return rest != 0; }));
  return digits;
}

}  // namespace

Verdict Oracle::check(const gemm8_convolution_desc& desc, const void* before) {
  const Axes axes = axes_of(desc);
  const auto& [z, y, x] = axes;
  const int64_t groups = or_one(desc.groups);
  const int64_t channels = desc.in_channels / groups;
  const int64_t output_pixels = z.outputs() * y.outputs() * x.outputs();
  const int64_t m = desc.batch * output_pixels;
  const int64_t n = desc.out_channels / groups;
  const int64_t k = z.kernel * y.kernel * x.kernel * channels;
  const Locator locator{{}, desc.out_channels, desc.output.data, before};
  Input input = read_input(desc, z.size * y.size * x.size, output_pixels, locator);
  const auto digits = digits_of(std::move(input.differences));
  const Grid input_scale = is_integer(desc.input.type) ? locator.floats(desc.input_scale)
                                                       : grid_over(input.scales, GEMM8_F32, 1, 0);

  Grid filter = locator.matrix({desc.filter, desc.filter_type}, k).transposed();
  Grid filter_scale = locator.floats(desc.filter_scale);
  Grid filter_zero_point = locator.integers(desc.filter_zero_point);
  Quantized quantized;
  if (!is_integer(desc.filter_type)) {
    quantized = quantize(k, desc.out_channels, filter, desc.filter_quantization, filter_scale,
                         filter_zero_point);
    const int64_t step = quantized.form == GEMM8_PER_COLUMN ? 1 : 0;
    filter = grid_over(quantized.bytes, quantized.type, desc.out_channels, 1);
    filter_scale = grid_over(quantized.scales, GEMM8_F32, 0, step);
    filter_zero_point = grid_over(quantized.zero_points, GEMM8_S32, 0, step);
  }

  Verdict total;
  for (int64_t group = 0; group < groups && m > 0; ++group) {
    auto multiply = &Product::multiply;
    for (const std::vector<int32_t>& digit : digits) {
      const Grid values = grid_over(digit, GEMM8_S32, desc.in_channels, 1);
      const std::vector<int32_t> patches =
          gather_patches(m, axes, channels, values.from_column(group * channels));
      std::invoke(std::exchange(multiply, &Product::append_digit), *product_, m, n, k,
                  grid_over(patches, GEMM8_S32, k, 1), filter.from_column(group * n));
    }
    const Source source{.rows = m,
                        .columns = n,
                        .first_column = group * n,
                        .product = product_.get(),
                        .a_scale = input_scale,
                        .b_scale = filter_scale.from_column(group * n),
                        .b_zero_point = filter_zero_point.from_column(group * n)};
    total += check_epilogue(source, desc.epilogue, desc.output, locator);
  }
  return total;
}

}  // namespace gemm8::ref
