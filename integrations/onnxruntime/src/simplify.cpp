#include "simplify.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gemm8::ort {
namespace {

// Quantizers give a dead channel a tiny scale, and so an offset that fills 32 bits. That would send
// the layer down gemm8's wide path, which is many times slower.
void move_large_offsets_to_bias(Layer& layer) {
  // A float cannot hold the low bits of a larger sum in any case.
  const auto is_large = [](int64_t offset) { return std::abs(offset) > int64_t{1} << 24; };
  if (layer.scale.empty() || layer.input_scale.is_present() ||
      std::ranges::none_of(layer.offset, is_large)) {
    return;
  }
  layer.offset.resize(layer.n, layer.offset[0]);
  layer.bias.resize(layer.n);
  for (int64_t j = 0; j < layer.n; ++j) {
    if (!is_large(layer.offset[j])) continue;
    const double scale = layer.scale[j % layer.scale.size()];
    layer.bias[j] = static_cast<float>(std::exchange(layer.offset[j], 0) * scale);
  }
}

// (a x + b + s t) c + d becomes (a c) x + (b c + d) + (s c) t: a residual between quantized values.
void merge_linear_steps(std::vector<Step>& steps) {
  for (size_t i = 0; i + 2 < steps.size(); ++i) {
    Step &before = steps[i], &term = steps[i + 1];
    const Step& after = steps[i + 2];
    if (before.op != GEMM8_OP_LINEAR || term.op != GEMM8_OP_ADD || after.op != GEMM8_OP_LINEAR) {
      continue;
    }
    before.alpha *= after.alpha;
    before.beta = before.beta * after.alpha + after.beta;
    term.operand_scale *= after.alpha;
    steps.erase(steps.begin() + i + 2);
  }
}

}  // namespace

void simplify(Layer& layer) {
  move_large_offsets_to_bias(layer);
  merge_linear_steps(layer.steps);
}

}  // namespace gemm8::ort
