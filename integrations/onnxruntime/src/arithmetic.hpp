// ONNX's arithmetic on quantized values, as steps of a layer's epilogue.
#pragma once

#include <optional>

#include "graph.hpp"
#include "layer.hpp"

namespace gemm8::ort {

// A value with the scale and zero point that give its meaning. Any of them may be null.
struct Quantized {
  const Value* value = nullptr;
  const Value* scale = nullptr;
  const Value* zero_point = nullptr;
  const Node* dequantizer = nullptr;  // the node that says so, in the QDQ form
};

// Looks through the DequantizeLinear that makes `value`, if there is one and `value` has one use.
Quantized before_dequantizing(const Value* value);

Operand operand_of(const Value* value);
// The values of a constant that has one for each of n columns, or one for all.
std::optional<Tensor> column_constant(const Value* value, int64_t n);

// Whether equal bytes stand for equal floats in the two, and greater bytes for greater ones.
bool has_same_meaning(const Quantized& first, const Quantized& second);

// Each returns false if gemm8 cannot do it.

// Gives an integer sum its scales: one scalar, and one constant. `first` may be null.
bool scale_sum(Layer& layer, const Value* first, const Value* second);
// x = x * factor + shift
void scale_and_shift(Layer& layer, float factor, float shift = 0);
// x becomes `result`.
bool quantize(Layer& layer, const Quantized& result);
// x, which is `source`, becomes a float again.
bool dequantize(Layer& layer, const Quantized& source);
// x = x op (other * factor)
bool combine(Layer& layer, gemm8_op op, const Quantized& other, float factor = 1);

}  // namespace gemm8::ort
