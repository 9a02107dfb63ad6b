#include "arithmetic.hpp"

#include <cmath>
#include <utility>

namespace gemm8::ort {
namespace {

struct Affine {
  float scale;
  int32_t zero_point;

  bool operator==(const Affine&) const = default;
};

// The constant scale and zero point of bytes that are quantized as a whole.
std::optional<Affine> affine_of(const Quantized& bytes) {
  const std::optional<float> scale = float_constant(bytes.scale);
  if (!is_byte(bytes.value->type) || !scale || bytes.scale->type != GEMM8_F32) return {};
  if (!std::isnormal(*scale)) return {};
  if (!bytes.zero_point) return Affine{*scale, 0};
  const std::optional<Tensor> zero_point = column_constant(bytes.zero_point, 1);
  if (!zero_point) return {};
  return Affine{*scale, values_of<int32_t>(*zero_point)[0]};
}

// The floats that a constant stands for. Scales along an axis are read only for a vector.
std::optional<Operand> dequantized_constant(const Quantized& source) {
  const Tensor integers = source.value->constant();
  const int64_t n = integers.shape.size() == 1 ? integers.size() : 1;
  const std::optional<Tensor> scale = column_constant(source.scale, n);
  const std::optional<Tensor> zero_point = column_constant(source.zero_point, n);
  if (!scale || (source.zero_point && !zero_point)) return {};
  std::vector<float> floats(integers.size());
  Elementwise pass(1, integers.size(), {integers.data, integers.type}, row_major(floats.data()));
  const auto operand = [](const Tensor& tensor) {
    return gemm8_operand{tensor.data, tensor.type,
                         tensor.size() == 1 ? GEMM8_SCALAR : GEMM8_PER_COLUMN};
  };
  pass.scale = operand(*scale);
  if (zero_point) pass.zero_point = operand(*zero_point);
  pass.run(serial());
  return Operand{.constant = copy_of(GEMM8_F32, integers.shape, floats.data())};
}

// Folds the division into the last multiplication where there is one, as the host's kernels do.
void divide(Layer& layer, float divisor) {
  if (layer.steps.empty() && !layer.scale.empty()) {
    for (float& scale : layer.scale) scale /= divisor;
  } else if (!layer.steps.empty() && layer.steps.back().op == GEMM8_OP_LINEAR) {
    layer.steps.back().alpha /= divisor;
    layer.steps.back().beta /= divisor;
  } else {
    layer.steps.push_back({GEMM8_OP_DIV, 0, 0, {.constant = copy_of(GEMM8_F32, {}, &divisor)}});
  }
}

}  // namespace

Quantized before_dequantizing(const Value* value) {
  const Node* node = value ? value->producer : nullptr;
  if (!node || node->op != "DequantizeLinear" || !value->sole_consumer()) return {value};
  return {node->input(0), node->input(1), node->input(2), node};
}

Operand operand_of(const Value* value) {
  if (!value) return {};
  if (!value->is_constant) return {.value = value->id};
  const Tensor tensor = value->constant();
  return {.constant = copy_of(tensor.type, tensor.shape, tensor.data)};
}

std::optional<Tensor> column_constant(const Value* value, int64_t n) {
  if (!value || !value->is_constant || !value->type) return {};
  if (!value->is_scalar() && value->shape != Shape{n}) return {};
  return value->constant();
}

bool has_same_meaning(const Quantized& first, const Quantized& second) {
  const std::optional<Affine> affine = affine_of(first);
  return affine && affine->scale > 0 && affine == affine_of(second) &&
         first.value->type == second.value->type;
}

bool scale_sum(Layer& layer, const Value* first, const Value* second) {
  // Exporters and the host's fusions give the two in either order.
  if (first && (!second->is_constant || !first->is_scalar())) std::swap(first, second);
  const std::optional<Tensor> columns = column_constant(second, layer.n);
  if (!columns || columns->type != GEMM8_F32 || (first && !first->is_scalar())) return false;
  layer.scale = values_of<float>(*columns);
  if (const std::optional<float> factor = float_constant(first)) {
    for (float& scale : layer.scale) scale *= *factor;
  } else {
    layer.input_scale = operand_of(first);
  }
  return true;
}

void scale_and_shift(Layer& layer, float factor, float shift) {
  if (factor != 1 || shift != 0) layer.steps.push_back({GEMM8_OP_LINEAR, factor, shift});
}

bool quantize(Layer& layer, const Quantized& result) {
  const std::optional<Affine> affine = affine_of(result);
  if (!affine) return false;
  divide(layer, affine->scale);
  layer.output_zero_point = affine->zero_point;
  return true;
}

bool dequantize(Layer& layer, const Quantized& source) {
  const std::optional<Affine> affine = affine_of(source);
  if (!affine) return false;
  // The bytes are never stored, but their rounding and their range are part of the model.
  const int32_t zero_point = std::exchange(layer.output_zero_point, 0);
  const float least = (source.value->type == GEMM8_S8 ? -128 : 0) - zero_point;
  layer.steps.push_back({GEMM8_OP_ROUND});
  layer.steps.push_back({GEMM8_OP_CLIP, least, least + 255});
  scale_and_shift(layer, affine->scale, (zero_point - affine->zero_point) * affine->scale);
  return true;
}

bool combine(Layer& layer, gemm8_op op, const Quantized& other, float factor) {
  if (!other.value->type) return false;
  if (!other.scale || other.value->is_constant) {
    const auto floats = other.scale ? dequantized_constant(other) : operand_of(other.value);
    if (floats) layer.steps.push_back({op, 0, 0, *floats, factor});
    return floats.has_value();
  }
  const std::optional<Affine> affine = affine_of(other);
  const bool is_sum = op == GEMM8_OP_ADD || op == GEMM8_OP_SUB;
  if (!affine || (affine->zero_point != 0 && !is_sum)) return false;
  const float scale = affine->scale * factor, shift = affine->zero_point * scale;
  layer.steps.push_back({op, 0, 0, operand_of(other.value), scale});
  // Even a shift of 0 gives a later quantization a step to fold into.
  layer.steps.push_back({GEMM8_OP_LINEAR, 1, op == GEMM8_OP_ADD ? -shift : shift});
  return true;
}

}  // namespace gemm8::ort
