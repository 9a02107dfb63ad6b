// A layer is one call of gemm8: a product or a convolution with constant weights, and its epilogue.
// Every form of quantized model is reduced to it.
#pragma once

#include <optional>
#include <vector>

#include "tensor.hpp"
#include "window.hpp"

namespace gemm8::ort {

// A value of the graph that is known only in a run, or a constant, or absent.
struct Operand {
  int value = -1;
  Tensor constant;

  bool is_present() const { return value >= 0 || constant.type != 0; }
};

// A post-op.
struct Step {
  gemm8_op op = 0;
  float alpha = 0;
  float beta = 0;
  Operand operand;
  float operand_scale = 1;
};

struct Layer {
  int64_t k = 0;                 // the input's columns, or its channels
  int64_t n = 0;                 // the same for the output
  std::optional<Window> window;  // for a convolution

  Operand input;
  bool is_dynamic = false;  // the input is floats, to be quantized as DynamicQuantizeLinear does
  Operand input_scale;      // both scalar
  Operand input_zero_point;

  std::vector<int32_t> offset;  // these three: empty, scalar or per column
  std::vector<float> scale;
  std::vector<float> bias;
  std::vector<Step> steps;
  std::optional<Window> pooling;  // the maxima of the quantized result

  int output = -1;
  gemm8_type output_type = 0;
  int32_t output_zero_point = 0;

  // The values that it reads in a run.
  std::vector<int> reads() const {
    std::vector<int> ids = {input.value, input_scale.value, input_zero_point.value};
    for (const Step& step : steps) ids.push_back(step.operand.value);
    std::erase(ids, -1);
    return ids;
  }
};

}  // namespace gemm8::ort
