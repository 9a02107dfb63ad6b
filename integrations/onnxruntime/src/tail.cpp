// Grows a match over the next operation. The type of its end says what may come: a cast for an
// integer sum, arithmetic for floats, and for bytes the same between a pair of conversions.
#include <string_view>

#include "activation.hpp"
#include "arithmetic.hpp"
#include "match.hpp"

namespace gemm8::ort {
namespace {

bool take(Match& match, const Node& node) {
  match.nodes.push_back(&node);
  match.end = node.outputs[0];
  return match.end->type != 0;
}

gemm8_op binary_op(const std::string& op) {
  if (op == "Add") return GEMM8_OP_ADD;
  if (op == "Sub") return GEMM8_OP_SUB;
  if (op == "Mul") return GEMM8_OP_MUL;
  return op == "Div" ? GEMM8_OP_DIV : 0;
}

// In the dynamic form, a product's sum is multiplied by the product of the two scales.
bool match_scales(Match& match, const Value& factor) {
  Layer& layer = match.layer;
  const Node* product = factor.producer;
  const bool is_bare_sum = match.nodes.back()->op == "Cast";
  // After a convolution, a vector would run along the width.
  if (!is_bare_sum || !product || product->op != "Mul" || !factor.sole_consumer() ||
      (layer.window && !(product->input(0)->is_scalar() && product->input(1)->is_scalar())) ||
      !scale_sum(layer, product->input(0), product->input(1))) {
    return false;
  }
  match.nodes.push_back(product);
  return true;
}

bool match_binary(Match& match, gemm8_op op, const Node& node) {
  const bool is_first = node.input(0) == match.end;
  const Value* other = node.input(is_first ? 1 : 0);
  if (op == GEMM8_OP_MUL && match_scales(match, *other)) return true;
  if (!is_first && op == GEMM8_OP_DIV) return false;
  if (!is_first && op == GEMM8_OP_SUB) {
    scale_and_shift(match.layer, -1);
    op = GEMM8_OP_ADD;
  }
  const Quantized source = before_dequantizing(other);
  if (source.dequantizer) match.nodes.push_back(source.dequantizer);
  return combine(match.layer, op, source);
}

bool match_float_operation(Match& match) {
  Layer& layer = match.layer;
  if (const std::optional<Formula> formula = find_formula(*match.end)) {
    layer.steps.push_back(formula->step);
    for (const Node* node : formula->nodes) take(match, *node);
    return true;
  }
  const Node* node = match.end->sole_consumer();
  if (!node) return false;
  if (const gemm8_op op = binary_op(node->op)) {
    return match_binary(match, op, *node) && take(match, *node);
  }
  if (node->input(0) != match.end) return false;
  if (node->op == "QuantizeLinear") {
    return quantize(layer, {node->outputs[0], node->input(1), node->input(2)}) &&
           take(match, *node);
  }
  const std::optional<Step> step = activation_step(node->op, *node);
  if (!step) return false;
  const Value* bias = node->op.ends_with("Gelu") ? node->input(1) : nullptr;
  if (bias && !combine(layer, GEMM8_OP_ADD, {bias})) return false;
  layer.steps.push_back(*step);
  return take(match, *node);
}

// The QOperator form: each input is followed by its scale and zero point, and the output's are
// last.
bool match_qlinear(Match& match, const std::string& op, const Node& node) {
  Layer& layer = match.layer;
  const auto input = [&](size_t index) {
    return Quantized{node.input(index), node.input(index + 1), node.input(index + 2)};
  };
  const gemm8_op binary = binary_op(op);  // ADD or MUL, so the order does not matter
  const size_t own = binary && node.input(3) == match.end ? 3 : 0, result = binary ? 6 : 3;
  if (node.input(own) != match.end || !dequantize(layer, input(own))) return false;
  if (binary) {
    if (!combine(layer, binary, input(3 - own))) return false;
  } else if (const std::optional<Step> step = activation_step(op, node)) {
    layer.steps.push_back(*step);
  } else {
    return false;
  }
  return quantize(layer, {node.outputs[0], node.input(result), node.input(result + 1)}) &&
         take(match, node);
}

// Left to the host, it would cost two changes of layout between one convolution and the next.
bool match_pooling(Match& match, const Node& node) {
  Layer& layer = match.layer;
  if (layer.window && layer.window->rank == 4) layer.pooling = pooling_window(node);
  return layer.pooling && take(match, node);
}

// In the QDQ form, it lies between two conversions that cancel.
bool match_pooling_of_floats(Match& match, const Node& dequantizer, const Node& node) {
  const Node* quantizer = node.outputs[0]->sole_consumer();
  return quantizer && quantizer->op == "QuantizeLinear" && quantizer->input(0) == node.outputs[0] &&
         has_same_meaning({match.end, dequantizer.input(1), dequantizer.input(2)},
                          {quantizer->outputs[0], quantizer->input(1), quantizer->input(2)}) &&
         take(match, dequantizer) && match_pooling(match, node) && take(match, *quantizer);
}

}  // namespace

bool match_next(Match& match) {
  if (match.layer.pooling) return false;
  if (is_float(match.end->type)) return match_float_operation(match);
  const Node* node = match.end->sole_consumer();
  if (!node) return false;
  if (match.end->type == GEMM8_S32) {
    return node->op == "Cast" && node->outputs[0]->type == GEMM8_F32 && take(match, *node);
  }
  constexpr std::string_view kQLinear = "com.microsoft.QLinear";
  if (node->op.starts_with(kQLinear)) {
    return match_qlinear(match, node->op.substr(kQLinear.size()), *node);
  }
  if (node->op == "MaxPool") return match_pooling(match, *node);
  if (node->op != "DequantizeLinear" || node->input(0) != match.end) return false;
  // A DequantizeLinear belongs with the node after it, so it is taken only with that.
  const Node* next = node->outputs[0]->sole_consumer();
  if (next && next->op == "MaxPool") return match_pooling_of_floats(match, *node, *next);
  return dequantize(match.layer, {match.end, node->input(1), node->input(2)}) &&
         take(match, *node) && match_float_operation(match);
}

}  // namespace gemm8::ort
