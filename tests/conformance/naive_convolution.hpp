// A convolution on random data, checked against its definition written as plain nested loops.
// Unlike the library and the oracle, these loops gather no patches and use no identity for the
// zero points. Every operand and the workspace lie against a guard page.
#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

// The height or the width of a convolution.
struct Axis {
  int64_t size = 1, kernel = 1, stride = 1, dilation = 1, pad_before = 0, pad_after = 0;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  bool is_valid() const { return span() <= pad_before + size + pad_after; }
  int64_t outputs() const { return (pad_before + size + pad_after - span()) / stride + 1; }
};

struct Channels {
  int64_t groups, inputs_per_group, outputs_per_group;

  int64_t inputs() const { return groups * inputs_per_group; }
  int64_t outputs() const { return groups * outputs_per_group; }
};

struct Geometry {
  Axis y, x;
  Channels channels;
};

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

 private:
  static constexpr size_t kRoomBytes = size_t{1} << 26;  // of address space only

  bool one_in(int count) { return random_.between(1, count) == 1; }
  int64_t pixels() const { return desc_.batch * geometry_.y.outputs() * geometry_.x.outputs(); }
  const uint8_t* draw_bytes(const GuardedMemory& memory, int64_t count);
  void draw_zero_points();
  void draw_output();
  void draw_epilogue();
  void sum();

  Random random_;
  Geometry geometry_{};
  Guard guard_ = Guard::after;
  Convolution desc_;  // with a plain filter
  Packed packed_;     // if set, runs use it instead
  bool is_planned_ = false;
  int32_t input_zero_point_ = 0;
  std::vector<int32_t> filter_zero_points_, offsets_, sums_;
  std::vector<float> scales_, addends_;
  std::vector<std::byte> blank_output_, accepted_output_;
  GuardedMemory input_{kRoomBytes}, filter_{kRoomBytes}, output_{kRoomBytes};
  GuardedMemory workspace_{kRoomBytes};
};

}  // namespace gemm8::test
