#include "src/quantize/range.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "src/base/architecture.hpp"
#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {
namespace {

Extent scalar_extent(const View& row, int64_t count) {
  Extent extent;
  for (int64_t j = 0; j < count; ++j) {
    const float value = load_float(row.at(0, j), row.type);
    if (std::isfinite(value)) extent = join(extent, {value, value});
  }
  return extent;
}

// Of the finite values.
Extent row_extent(const View& row, int64_t count, [[maybe_unused]] Isa isa) {
  if constexpr (kIsX86) {
    if (isa != Isa::portable && count >= kLeastAvx2Extent && row.has_contiguous_rows()) {
      const Extent extent = extent_with_avx2(row, count);
      if (extent.least >= -FLT_MAX && extent.most <= FLT_MAX) return extent;
    }
  }
  return scalar_extent(row, count);
}

}  // namespace

Quantizer quantizer_for(Extent extent, gemm8_range range, int bits) {
  const auto [least, most] = extent;
  const auto half = static_cast<float>(1 << (bits - 1));
  float scale = 0;
  if (range == GEMM8_RANGE_SYMMETRIC) {
    scale = std::max(most, -least) / (half - 1);
  } else if (range == GEMM8_RANGE_SYMMETRIC_FULL) {
    scale = std::max(most / (half - 1), least / -half);
  } else {
    // Halving is exact where the width overflows, so the scale is as if it had not.
    scale = std::isinf(most - least) ? (most / 2 - least / 2) / (half - 0.5F)
                                     : (most - least) / (2 * half - 1);
  }
  if (scale < FLT_MIN) return {1, 0};
  if (range != GEMM8_RANGE_ASYMMETRIC) return {scale, 0};
  return {scale, static_cast<int32_t>(std::lrint(-least / scale))};
}

Extent find_extent(const View& values, int64_t rows, int64_t columns, Isa isa) {
  if (rows == 1) return row_extent(values, columns, isa);
  const bool by_columns = lies_by_columns(values, rows, columns);
  const View lines = by_columns ? transposed(values) : values;
  if (by_columns) std::swap(rows, columns);
  if (lines.row_stride == columns * lines.col_stride) columns *= std::exchange(rows, 1);
  Extent extent;
  for (int64_t i = 0; i < rows && columns > 0; ++i) {
    extent = join(extent, row_extent(lines.from(i, 0), columns, isa));
  }
  return extent;
}

void find_row_quantizers(const View& values, int64_t rows, int64_t columns, gemm8_range range,
                         Isa isa, float* scales, int32_t* zero_points) {
  const auto put = [&](int64_t row, Extent extent) {
    const Quantizer found = quantizer_for(extent, range);
    store(scales + row, found.scale);
    if (zero_points != nullptr) store(zero_points + row, found.zero_point);
  };
  if (columns == 0 || !lies_by_columns(values, rows, columns)) {
    for (int64_t i = 0; i < rows; ++i) {
      put(i, columns == 0 ? Extent{} : row_extent(values.from(i, 0), columns, isa));
    }
    return;
  }
  // Each lane follows a row of its own.
  constexpr int64_t kBandRows = 512;
  for (int64_t row = 0; row < rows; row += kBandRows) {
    const int64_t height = std::min(kBandRows, rows - row);
    float least[kBandRows];
    float most[kBandRows];
    std::fill_n(least, height, 0.0F);
    std::fill_n(most, height, 0.0F);
    with_reader(transposed(values.from(row, 0)), [&, height, columns](auto read) {
      for (int64_t j = 0; j < columns; ++j) {
        for (int64_t i = 0; i < height; ++i) {
          const float value = read(j, i);
          const float finite = std::isfinite(value) ? value : 0;
          least[i] = finite < least[i] ? finite : least[i];
          most[i] = finite > most[i] ? finite : most[i];
        }
      }
    });
    for (int64_t i = 0; i < height; ++i) put(row + i, {least[i], most[i]});
  }
}

}  // namespace gemm8::detail
