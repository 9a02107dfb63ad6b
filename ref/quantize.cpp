#include "ref/quantize.hpp"

#include <cfloat>

#include "ref/number.hpp"

namespace gemm8::ref {
namespace {

gemm8_form form_of(const Grid& scale, const Grid& zero_point) {
  if (scale.row_step != 0 || zero_point.row_step != 0) return GEMM8_PER_ROW;
  return scale.column_step != 0 || zero_point.column_step != 0 ? GEMM8_PER_COLUMN : GEMM8_SCALAR;
}

int64_t index_in(gemm8_form form, int64_t row, int64_t column, int64_t if_scalar = 0) {
  if (form == GEMM8_SCALAR) return if_scalar;
  return form == GEMM8_PER_ROW ? row : column;
}

// `half` is half of the number of codes: 128 for bytes.
float scale_for(gemm8_range range, float min, float max, float half) {
  if (range == GEMM8_RANGE_SYMMETRIC) return std::max(max, -min) / (half - 1);
  if (range == GEMM8_RANGE_SYMMETRIC_FULL) return std::max(max / (half - 1), min / -half);
  // Halving is exact for numbers so large that their difference overflows.
  return std::isfinite(max - min) ? (max - min) / (2 * half - 1)
                                  : (max / 2 - min / 2) / (half - 0.5F);
}

void find_scales(int64_t rows, int64_t columns, const Grid& values, gemm8_range range, float half,
                 Quantized& result) {
  std::vector<float> min(result.scales.size());
  std::vector<float> max(result.scales.size());
  std::vector<float> line(columns);
  for (int64_t i = 0; i < rows; ++i) {
    values.read(i, 0, columns, line.data());
    for (int64_t j = 0; j < columns; ++j) {
      if (!std::isfinite(line[j])) continue;
      const int64_t at = index_in(result.form, i, j);
      min[at] = std::min(min[at], line[j]);
      max[at] = std::max(max[at], line[j]);
    }
  }
  for (size_t at = 0; at < min.size(); ++at) {
    const float scale = scale_for(range, min[at], max[at], half);
    result.scales[at] = scale < FLT_MIN ? 1 : scale;
    if (range == GEMM8_RANGE_ASYMMETRIC && scale >= FLT_MIN) {
      result.zero_points[at] = static_cast<int32_t>(std::nearbyint(-min[at] / scale));
    }
  }
}

}  // namespace

Quantized quantize(int64_t rows, int64_t columns, const Grid& values, const gemm8_quantization& how,
                   const Grid& scale, const Grid& zero_point, int64_t bits) {
  const auto half = static_cast<float>(1 << (bits - 1));
  const bool is_given = how.range == GEMM8_RANGE_GIVEN;
  Quantized result;
  result.type = how.range == GEMM8_RANGE_ASYMMETRIC || how.type == GEMM8_U8 ? GEMM8_U8 : GEMM8_S8;
  result.form = is_given ? form_of(scale, zero_point) : std::max<int>(how.form, GEMM8_SCALAR);
  const int64_t count = index_in(result.form, rows, columns, 1);
  result.scales.resize(count);
  result.zero_points.resize(count);
  if (is_given) {
    const bool by_row = result.form == GEMM8_PER_ROW;
    (by_row ? scale.transposed() : scale).read(0, 0, count, result.scales.data());
    (by_row ? zero_point.transposed() : zero_point).read(0, 0, count, result.zero_points.data());
  } else {
    find_scales(rows, columns, values, how.range, half, result);
  }

  const float limit = how.narrow != 0 ? 127 : kInfinity;
  const float low = result.type == GEMM8_U8 ? 0 : -half;
  const float high = low + 2 * half - 1;
  result.bytes.resize(rows * columns);
  std::vector<float> line(columns);
  for (int64_t i = 0; i < rows; ++i) {
    values.read(i, 0, columns, line.data());
    for (int64_t j = 0; j < columns; ++j) {
      const int64_t at = index_in(result.form, i, j);
      const float steps = std::rint(line[j] / result.scales[at]);
      const float shifted = clip(std::isnan(steps) ? 0 : steps, -limit, limit) +
                            static_cast<float>(result.zero_points[at]);
      result.bytes[i * columns + j] = static_cast<int32_t>(clip(shifted, low, high)) & 0xFF;
    }
  }
  return result;
}

Quantized quantize(int64_t rows, int64_t columns, const gemm8_matrix& values,
                   const gemm8_quantization& how, const gemm8_operand& scale,
                   const gemm8_operand& zero_point) {
  const Locator locator{.columns = columns};
  return quantize(rows, columns, locator.matrix(values, columns), how, locator.floats(scale),
                  locator.integers(zero_point));
}

}  // namespace gemm8::ref
