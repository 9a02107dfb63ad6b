#include "ref/left_factor.hpp"

#include <algorithm>
#include <cmath>

#include "ref/number.hpp"
#include "ref/quantize.hpp"

namespace gemm8::ref {

LeftFactor::LeftFactor(const gemm8_matmul_desc& desc, const Locator& locator, bool quantizes)
    : values(locator.matrix(desc.a, desc.k)),
      scale(locator.floats(desc.a_scale)),
      zero_point(locator.integers(desc.a_zero_point)) {
  if (is_integer(desc.a.type)) return;
  const Grid floats = values;
  if (quantizes) {
    quantized_ = quantize(desc.m, desc.k, floats, desc.a_quantization, scale, zero_point);
    const int64_t step = quantized_.form == GEMM8_PER_ROW ? 1 : 0;
    values = grid_over(quantized_.bytes, quantized_.type, desc.k, 1);
    scale = grid_over(quantized_.scales, GEMM8_F32, step, 0);
    zero_point = grid_over(quantized_.zero_points, GEMM8_S32, step, 0);
  }
  if (desc.propagate_nan == 0) return;
  std::vector<float> row(desc.k);
  for (int64_t i = 0; i < desc.m; ++i) {
    floats.read(i, 0, desc.k, row.data());
    const bool is_finite = std::ranges::all_of(row, [](float x) { return std::isfinite(x); });
    row_scales_.push_back(is_finite ? scale.at<float>(i, 0, 1) : NAN);
  }
  scale = grid_over(row_scales_, GEMM8_F32, 1, 0);
}

}  // namespace gemm8::ref
