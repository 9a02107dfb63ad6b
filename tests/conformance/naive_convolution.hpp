// A convolution on random data, checked against its definition written as plain nested loops.
// Unlike the library and the oracle, these loops gather no patches and use no identity for the
// zero points. Every operand and the workspace lie against a guard page.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <ostream>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

// The depth, the height or the width of a convolution.
struct Axis {
  int64_t size = 1, kernel = 1, stride = 1, dilation = 1, pad_before = 0, pad_after = 0;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  bool is_valid() const { return span() <= pad_before + size + pad_after; }
  int64_t outputs() const { return (pad_before + size + pad_after - span()) / stride + 1; }
  // With the least padding that gives an output for each stride.
  Axis padded_as(gemm8_padding name) const {
    Axis axis{size, kernel, stride, dilation};
    int64_t& larger = name == GEMM8_PAD_SAME ? axis.pad_after : axis.pad_before;
    int64_t& smaller = name == GEMM8_PAD_SAME ? axis.pad_before : axis.pad_after;
    while (!axis.is_valid() || axis.outputs() * stride < size)
      ++(larger > smaller ? smaller : larger);
    return axis;
  }
  bool operator==(const Axis&) const = default;
};

struct Channels {
  int64_t groups, inputs_per_group, outputs_per_group;

  int64_t inputs() const { return groups * inputs_per_group; }
  int64_t outputs() const { return groups * outputs_per_group; }
};

struct Geometry {
  Axis y, x;
  Channels channels;
  std::optional<Axis> z{};
};

// What the input holds. Half of all draws are of bytes with at most an ordinary zero point.
enum class InputKind : uint8_t { bytes, odd_zero_points, floats };

class NaiveConvolution {
 public:
  // Takes a geometry, and draws all the rest: the number of images, the types, the zero points,
  // whether the filter is packed and a plan is used, the layouts, the epilogue and the data.
  void draw(const Geometry& geometry);

  // Runs the latest convolution on a fresh output.
  gemm8_status run(gemm8_context context);
  // Whether that run stored the right values, and nothing between them.
  testing::AssertionResult is_right();

  friend std::ostream& operator<<(std::ostream& stream, const NaiveConvolution& convolution);

  bool plans_every_draw = false;

 private:
  static constexpr size_t kRoomBytes = size_t{1} << 26;  // of address space only

  bool one_in(int count) { return random_.between(1, count) == 1; }
  Axis z() const { return geometry_.z.value_or(Axis{}); }
  int64_t image_pixels() const { return z().size * geometry_.y.size * geometry_.x.size; }
  int64_t taps() const { return z().kernel * geometry_.y.kernel * geometry_.x.kernel; }
  int64_t pixels() const {
    return desc_.batch * z().outputs() * geometry_.y.outputs() * geometry_.x.outputs();
  }
  void set_geometry();
  const uint8_t* draw_bytes(const GuardedMemory& memory, int64_t count);
  void draw_zero_points();
  void draw_floats();
  void draw_output();
  void draw_epilogue();
  int32_t sum_at(int64_t image, std::array<int64_t, 3> pixel, int64_t channel) const;
  void sum();

  Random random_;
  Geometry geometry_{};
  Guard guard_ = Guard::after;
  Convolution desc_;  // with a plain filter
  Packed packed_;     // if set, runs use it instead
  bool is_planned_ = false;
  InputKind kind_ = InputKind::bytes;
  std::vector<int32_t> input_zero_points_;  // of each channel
  std::vector<int32_t> differences_;        // the input in 8 bits less its zero points, dense
  float input_scale_ = 1;                   // if it is given
  std::vector<float> pixel_scales_;         // of a float input, for each output pixel
  std::vector<int32_t> filter_zero_points_, offsets_, sums_;
  std::vector<float> scales_, addends_;
  std::vector<std::byte> blank_output_, accepted_output_;
  GuardedMemory input_{kRoomBytes}, filter_{kRoomBytes}, output_{kRoomBytes};
  GuardedMemory workspace_{kRoomBytes};
};

}  // namespace gemm8::test
