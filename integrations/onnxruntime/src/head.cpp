// The start of a match: a product or a convolution, in any of the forms that ONNX has for it.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "arithmetic.hpp"
#include "match.hpp"
#include "weights.hpp"

namespace gemm8::ort {
namespace {

// The accuracy level at which MatMulNBits may quantize its activations to 8 bits.
constexpr int64_t kInt8Accuracy = 4;

// The operands of a head, wherever its form keeps them.
struct Head {
  Quantized a, b, c;
  Quantized bias;
  const Value* offset = nullptr;
};

// Where an operator with quantized inputs has each operand. A is always first.
struct Signature {
  std::string_view op;
  size_t a_scale, a_zero, b, b_scale, b_zero, c_scale, c_zero, offset, bias;
};

constexpr size_t kNo = SIZE_MAX;
constexpr Signature kSignatures[] = {
    {"MatMulInteger", kNo, 2, 1, kNo, 3, kNo, kNo, kNo, kNo},
    {"ConvInteger", kNo, 2, 1, kNo, 3, kNo, kNo, kNo, kNo},
    {"QLinearMatMul", 1, 2, 3, 4, 5, 6, 7, kNo, kNo},
    {"QLinearConv", 1, 2, 3, 4, 5, 6, 7, 8, kNo},
    {"com.microsoft.QGemm", 1, 2, 3, 4, 5, 7, 8, 6, kNo},
    {"com.microsoft.MatMulIntegerToFloat", 2, 4, 1, 3, 5, kNo, kNo, kNo, 6},
    {"com.microsoft.DynamicQuantizeMatMul", kNo, kNo, 1, 2, 3, kNo, kNo, kNo, 4},
    {"com.microsoft.MatMulNBits", kNo, kNo, 1, 2, 3, kNo, kNo, kNo, 5},
};

std::optional<Head> read_head(const Node& node) {
  const auto in = [&](size_t index) { return node.input(index); };
  if (node.op == "MatMul" || node.op == "Gemm" || node.op == "Conv") {
    const Quantized b = before_dequantizing(in(1));
    if (!b.dequantizer) return {};
    // Blocked weights take floats, whatever made them.
    const bool is_blocked = b.dequantizer->integer("block_size", 0) != 0;
    const Quantized a = is_blocked ? Quantized{in(0)} : before_dequantizing(in(0));
    if (!is_blocked && !a.dequantizer) return {};
    return Head{a, b, {}, before_dequantizing(in(2))};
  }
  const auto* at = std::ranges::find(kSignatures, node.op, &Signature::op);
  if (at == std::end(kSignatures)) return {};
  return Head{{in(0), in(at->a_scale), in(at->a_zero)},
              {in(at->b), in(at->b_scale), in(at->b_zero)},
              {node.outputs[0], in(at->c_scale), in(at->c_zero)},
              {in(at->bias)},
              in(at->offset)};
}

bool is_constant(const Value* value, int64_t size) {
  return value && value->is_constant && element_count(*value->shape) == size;
}

// Whether the scales of the weights vary along no other axis than this one.
bool is_scaled_along(const Quantized& b, int64_t axis) {
  if (!b.dequantizer || b.scale->is_scalar()) return true;
  const auto rank = static_cast<int64_t>(b.value->shape->size());
  return (b.dequantizer->integer("axis", 1) + rank) % rank == axis;
}

bool match_byte_weights(Match& match, const Quantized& b) {
  const Node& node = *match.head;
  Layer& layer = match.layer;
  const Shape& shape = *b.value->shape;
  const bool is_convolution = node.op.find("Conv") != std::string::npos;
  const bool has_columns_first = is_convolution || node.integer("transB", 0) != 0;
  if (is_convolution) layer.window = convolution_window(node, shape);
  if (!is_byte(b.value->type) || (is_convolution ? !layer.window : shape.size() != 2)) return false;
  layer.n = shape[!has_columns_first];
  layer.k = is_convolution ? layer.window->geometry.in_channels : shape[has_columns_first];
  const std::optional<Tensor> zero_point = column_constant(b.zero_point, layer.n);
  match.pack = [=, window = layer.window] {
    return window ? pack_filter(b.value->constant(), window->geometry, zero_point)
                  : pack_matrix(b.value->constant(), has_columns_first, zero_point);
  };
  return is_scaled_along(b, !has_columns_first) && (zero_point || !b.zero_point);
}

bool match_blocked_weights(Match& match, const Quantized& b, const Settings& settings) {
  const Node& node = *match.head;
  const Shape& shape = *b.value->shape;
  const bool by_rows = b.dequantizer != nullptr;
  if (by_rows && (node.op == "Conv" || shape.size() != 2 || node.integer("transB", 0))) {
    return false;
  }
  BlockedWeights weights = {
      .k = by_rows ? shape[0] : node.integer("K", 0),
      .n = by_rows ? shape[1] : node.integer("N", 0),
      .block_size = (by_rows ? *b.dequantizer : node).integer("block_size", 0),
      .bits = node.integer("bits", by_rows && !b.value->nibble_type ? 8 : 4),
      .code_type = b.value->nibble_type ? b.value->nibble_type : b.value->type};
  const int64_t accuracy =
      by_rows ? settings.blocked_accuracy_level : node.integer("accuracy_level", 0);
  const int64_t n = weights.n, bits = weights.bits, block_size = weights.block_size;
  if ((accuracy != kInt8Accuracy && !settings.quantize_activations) ||
      !is_byte(weights.code_type) || block_size < 16 || block_size % 16 != 0 ||
      (bits != 2 && bits != 4 && bits != 8) || std::min(weights.k, n) < 1) {
    return false;
  }
  const int64_t blocks = weights.blocks();
  if (!is_constant(b.scale, n * blocks) || !is_float(b.scale->type)) return false;
  if (by_rows) {
    if (!is_scaled_along(b, 0) || (b.zero_point && !is_constant(b.zero_point, n * blocks))) {
      return false;
    }
  } else if (const Value* row_groups = node.input(4);
             row_groups || !is_constant(b.value, n * blocks * block_size * bits / 8) ||
             (b.zero_point && (b.zero_point->type != GEMM8_U8 ||
                               !is_constant(b.zero_point, n * weights.zero_point_bytes())))) {
    return false;
  }
  match.layer.k = weights.k;
  match.layer.n = n;
  match.pack = [=]() mutable {
    weights.codes = b.value->constant().data;
    weights.scales = b.scale->constant();
    if (b.zero_point) weights.zero_points = b.zero_point->constant().data;
    return by_rows ? pack_by_rows(weights) : pack_by_columns(weights);
  };
  return true;
}

// The QDQ form's bias is usually in units of the sum. The host then adds it before any rounding.
bool is_offset(const Quantized& bias, const Layer& layer) {
  const std::optional<Tensor> scale = column_constant(bias.scale, layer.n);
  if (!scale || !column_constant(bias.value, layer.n) || bias.value->type != GEMM8_S32 ||
      layer.scale.empty() || layer.input_scale.is_present()) {
    return false;
  }
  const std::vector<float> units = values_of<float>(*scale);
  for (int64_t j = 0; j < layer.n; ++j) {
    const float ratio = units[j % units.size()] / layer.scale[j % layer.scale.size()];
    if (!(std::abs(ratio - 1) < 1e-6F)) return false;
  }
  if (!bias.zero_point) return true;
  const std::optional<Tensor> zero_point = column_constant(bias.zero_point, layer.n);
  return zero_point && std::ranges::count(values_of<int32_t>(*zero_point), 0) == zero_point->size();
}

// The sum times alpha, plus the bias times beta.
bool match_bias(Match& match, Head head) {
  Layer& layer = match.layer;
  const float alpha = match.head->real("alpha", 1), beta = match.head->real("beta", 1);
  if (alpha == 1 && beta == 1 && is_offset(head.bias, layer)) {
    head.offset = std::exchange(head.bias.value, nullptr);
  }
  if (head.offset) {
    const std::optional<Tensor> offset = column_constant(head.offset, layer.n);
    if (!offset) return false;
    layer.offset = values_of<int32_t>(*offset);
  }
  scale_and_shift(layer, alpha);
  if (!head.bias.value) return true;
  if (!combine(layer, GEMM8_OP_ADD, head.bias, beta)) return false;
  if (!layer.window) return true;
  // A convolution's bias runs along the channels, not along the last axis.
  if (!column_constant(head.bias.value, layer.n)) return false;
  layer.steps.back().operand.constant.shape.resize(layer.window->rank - 1, 1);
  return true;
}

}  // namespace

std::optional<Match> match_head(const Node& node, const Settings& settings) {
  const std::optional<Head> head = read_head(node);
  if (!head || node.integer("transA", 0) != 0) return {};
  const auto& [a, b, c, bias, offset] = *head;
  if (!b.value->is_constant || element_count(*b.value->shape) == 0) return {};

  Match match{.head = &node, .nodes = {&node}, .input = a.value, .end = node.outputs[0]};
  for (const Node* dequantizer : {a.dequantizer, b.dequantizer, bias.dequantizer}) {
    if (dequantizer) match.nodes.push_back(dequantizer);
  }
  Layer& layer = match.layer;
  if (!match.end->type || !a.value->type || a.value->type == GEMM8_S32) return {};
  layer.input = operand_of(a.value);

  if (node.op == "com.microsoft.MatMulNBits" || (b.dequantizer && !a.dequantizer)) {
    if (!match_blocked_weights(match, b, settings)) return {};
  } else {
    if (!match_byte_weights(match, b)) return {};
    if (b.scale && !scale_sum(layer, a.scale, b.scale)) return {};
    if (a.dequantizer && !a.scale->is_scalar()) return {};
    if (a.zero_point && !a.zero_point->is_scalar()) return {};
    layer.input_zero_point = operand_of(a.zero_point);
    layer.is_dynamic = is_float(a.value->type);
    if (a.value->type == GEMM8_F16) return {};
  }
  if (!match_bias(match, *head) || (c.scale && !quantize(layer, c))) return {};
  return match;
}

}  // namespace gemm8::ort
