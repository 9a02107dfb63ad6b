// Exporters spell GELU in many ways: the factors come in any order, and x^3 is a power or a
// product. So a formula is not compared with patterns. It is evaluated, and known by its values.
#include "activation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

namespace gemm8::ort {
namespace {

constexpr std::array kProbes = {1.F,  -1.F,  0.F,  0.3F,  -0.4F, 1.7F, -1.9F,
                                2.6F, -2.4F, 3.7F, -4.1F, 90.F,  -70.F};
// It allows for constants of six digits. The two GELUs are 400 times as far apart.
constexpr double kTolerance = 1e-6;
constexpr size_t kMostNodes = 12;

using Samples = std::array<double, kProbes.size()>;
using Known = std::map<const Value*, Samples>;

Step hard_sigmoid(const Node& node) {
  return {GEMM8_OP_HARDSIGMOID, node.real("alpha", 0.2F), node.real("beta", 0.5F)};
}

std::optional<double> apply(const Node& node, double x, double y) {
  if (node.op == "Add") return x + y;
  if (node.op == "Sub") return x - y;
  if (node.op == "Mul") return x * y;
  if (node.op == "Div") return x / y;
  if (node.op == "Pow") return std::pow(x, y);
  if (node.op == "Erf") return std::erf(x);
  if (node.op == "Tanh") return std::tanh(x);
  if (node.op == "Sigmoid") return 1 / (1 + std::exp(-x));
  if (node.op == "Softplus") return std::log1p(std::exp(x));
  if (node.op != "HardSigmoid") return {};
  const Step line = hard_sigmoid(node);
  return std::clamp(line.alpha * x + line.beta, 0.0, 1.0);
}

std::optional<Samples> evaluate(const Node& node, const Known& known) {
  std::array<Samples, 2> inputs{};
  if (node.inputs.size() > inputs.size()) return {};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (known.contains(node.inputs[i])) {
      inputs[i] = known.at(node.inputs[i]);
    } else if (const std::optional<float> constant = float_constant(node.inputs[i])) {
      inputs[i].fill(*constant);
    } else {
      return {};
    }
  }
  Samples result{};
  for (size_t i = 0; i < result.size(); ++i) {
    const std::optional<double> value = apply(node, inputs[0][i], inputs[1][i]);
    if (!value) return {};
    result[i] = *value;
  }
  return result;
}

bool gives(const Step& step, const Samples& expected) {
  std::array<float, kProbes.size()> found{};
  Elementwise pass(1, found.size(), row_major(kProbes.data()), row_major(found.data()));
  pass.post_ops = {post_op(step.op, step.alpha, step.beta)};
  pass.run(serial());
  return std::ranges::equal(found, expected, [](double first, double second) {
    return std::abs(first - second) <= kTolerance * std::max(1.0, std::abs(first));
  });
}

// The post-op that a formula with this node in it could be.
std::vector<Step> candidates(const Node& node, const Known& known) {
  if (node.op == "Erf") return {{GEMM8_OP_GELU_ERF}};
  if (node.op == "Tanh") return {{GEMM8_OP_GELU_TANH}, {GEMM8_OP_MISH}};
  if (node.op == "Sigmoid") {
    const auto argument_at_one = static_cast<float>(known.at(node.inputs[0])[0]);
    if (std::isfinite(argument_at_one)) return {{GEMM8_OP_SWISH, argument_at_one}};
  }
  if (node.op != "HardSigmoid") return {};
  const Step line = hard_sigmoid(node);
  return {{GEMM8_OP_HARDSWISH, line.alpha, line.beta}};
}

}  // namespace

std::optional<Step> activation_step(const std::string& op, const Node& node) {
  if (op == "Relu") return Step{GEMM8_OP_RELU};
  if (op == "Tanh") return Step{GEMM8_OP_TANH};
  if (op == "Sigmoid") return Step{GEMM8_OP_SIGMOID};
  if (op == "Softplus") return Step{GEMM8_OP_SOFTPLUS};
  if (op == "Mish") return Step{GEMM8_OP_MISH};
  if (op == "Elu") return Step{GEMM8_OP_ELU, node.real("alpha", 1)};
  if (op == "LeakyRelu") return Step{GEMM8_OP_LEAKY_RELU, node.real("alpha", 0.01F)};
  if (op == "HardSwish") return Step{GEMM8_OP_HARDSWISH, 1.F / 6, 0.5F};
  if (op == "HardSigmoid") return hard_sigmoid(node);
  if (op == "Gelu") {
    return Step{node.text("approximate", "") == "tanh" ? GEMM8_OP_GELU_TANH : GEMM8_OP_GELU_ERF};
  }
  if (op == "com.microsoft.Gelu" || op == "com.microsoft.BiasGelu") return Step{GEMM8_OP_GELU_ERF};
  if (op == "com.microsoft.FastGelu") return Step{GEMM8_OP_GELU_TANH};
  if (op == "com.microsoft.QuickGelu") return Step{GEMM8_OP_SWISH, node.real("alpha", 1.702F)};
  if (op != "Clip") return {};
  // The bounds were attributes before opset 11.
  const auto bound = [&](size_t index, const char* name, float otherwise) {
    return node.input(index) ? float_constant(node.input(index)) : node.real(name, otherwise);
  };
  constexpr float kLargest = std::numeric_limits<float>::max();
  const std::optional<float> low = bound(1, "min", -kLargest), high = bound(2, "max", kLargest);
  if (!low || !high || !(*low <= *high)) return {};
  return Step{GEMM8_OP_CLIP, *low, *high};
}

std::optional<Formula> find_formula(const Value& x) {
  Known known;
  std::ranges::copy(kProbes, known[&x].begin());
  std::vector<const Node*> nodes, unread = x.consumers;
  std::vector<Step> steps;
  for (const Value* last = &x; !last->is_graph_output && nodes.size() < kMostNodes;) {
    const auto ready =
        std::ranges::find_if(unread, [&](const Node* node) { return !!evaluate(*node, known); });
    if (ready == unread.end()) break;
    const Node* node = *ready;
    last = node->outputs[0];
    known[last] = *evaluate(*node, known);
    nodes.push_back(node);
    std::ranges::copy(candidates(*node, known), std::back_inserter(steps));
    std::erase(unread, node);
    // With no other reader left, nothing but `last` leaves these nodes.
    for (const Step& step : steps) {
      if (unread.empty() && gives(step, known[last])) return Formula{step, nodes};
    }
    unread.insert(unread.end(), last->consumers.begin(), last->consumers.end());
  }
  return {};
}

}  // namespace gemm8::ort
