#include "src/quantize/range.hpp"

#include <immintrin.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/host/execution.hpp"
#include "src/problem/arguments.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kLanes = 8;

// The least and the greatest of some finite values and 0. They do not depend on the order in
// which the values are met, so every ISA and layout finds the same.
struct Extent {
  float least = 0;
  float most = 0;
};

Extent join(Extent a, Extent b) { return {std::min(a.least, b.least), std::max(a.most, b.most)}; }

Extent scalar_extent(const View& row, int64_t count) {
  Extent extent;
  for (int64_t j = 0; j < count; ++j) {
    const float value = load_float(row.at(0, j), row.type);
    if (std::isfinite(value)) extent = join(extent, {value, value});
  }
  return extent;
}

template <Type kType>
[[gnu::target("avx2,f16c")]] __m256 load_lanes(const std::byte* values, int64_t index) {
  const std::byte* address = values + index * size_of(kType);
  if constexpr (kType == Type::f32) return _mm256_loadu_ps(reinterpret_cast<const float*>(address));
  const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(address));
  if constexpr (kType == Type::f16) return _mm256_cvtph_ps(halves);
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

// Leaves out NaN, for which vminps and vmaxps give their second operand, but not the infinities.
template <Type kType>
[[gnu::target("avx2,f16c")]] Extent vector_extent(const std::byte* values, int64_t count) {
  constexpr int64_t kChains = 4;
  const __m256 zero = _mm256_setzero_ps();
  __m256 least[kChains] = {zero, zero, zero, zero};
  __m256 most[kChains] = {zero, zero, zero, zero};
  int64_t done = 0;
  for (; done + kChains * kLanes <= count; done += kChains * kLanes) {
#pragma GCC unroll 4
    for (int64_t chain = 0; chain < kChains; ++chain) {
      const __m256 x = load_lanes<kType>(values, done + chain * kLanes);
      least[chain] = _mm256_min_ps(x, least[chain]);
      most[chain] = _mm256_max_ps(x, most[chain]);
    }
  }
  __m256 low = _mm256_min_ps(_mm256_min_ps(least[0], least[1]), _mm256_min_ps(least[2], least[3]));
  __m256 high = _mm256_max_ps(_mm256_max_ps(most[0], most[1]), _mm256_max_ps(most[2], most[3]));
  for (; done < count; done += kLanes) {
    const __m256 x = load_lanes<kType>(values, std::min(done, count - kLanes));
    low = _mm256_min_ps(x, low);
    high = _mm256_max_ps(x, high);
  }
  // One reduction serves both: the negated minima in the lower half, the maxima in the upper.
  low = _mm256_sub_ps(zero, low);
  __m256 both =
      _mm256_max_ps(_mm256_permute2f128_ps(low, high, 0x21), _mm256_blend_ps(low, high, 0xF0));
  both = _mm256_max_ps(both, _mm256_permute_ps(both, 0x4E));
  both = _mm256_max_ps(both, _mm256_permute_ps(both, 0xB1));
  return {-both[0], both[4]};
}

Extent row_extent(const View& row, int64_t count, Isa isa) {
  if (isa != Isa::portable && count >= kLanes && row.has_contiguous_rows()) {
    const Extent extent = row.type == Type::f32    ? vector_extent<Type::f32>(row.data, count)
                          : row.type == Type::bf16 ? vector_extent<Type::bf16>(row.data, count)
                                                   : vector_extent<Type::f16>(row.data, count);
    if (extent.least >= -FLT_MAX && extent.most <= FLT_MAX) return extent;
  }
  return scalar_extent(row, count);
}

Quantizer quantizer_for(Extent extent, gemm8_range range) {
  const auto [least, most] = extent;
  float scale = 0;
  if (range == GEMM8_RANGE_SYMMETRIC) {
    scale = std::max(most, -least) / 127;
  } else if (range == GEMM8_RANGE_SYMMETRIC_FULL) {
    scale = std::max(most / 127, least / -128);
  } else {
    // Halving is exact where the width overflows, so the scale is as if it had not.
    scale = std::isinf(most - least) ? (most / 2 - least / 2) / 127.5F : (most - least) / 255;
  }
  if (scale < FLT_MIN) return {1, 0};
  if (range != GEMM8_RANGE_ASYMMETRIC) return {scale, 0};
  return {scale, _mm_cvtss_si32(_mm_set_ss(-least / scale))};
}

}  // namespace

Quantizer find_quantizer(const View& values, int64_t rows, int64_t columns, gemm8_range range,
                         Isa isa) {
  if (rows == 1) return quantizer_for(row_extent(values, columns, isa), range);
  const bool by_columns = lies_by_columns(values, rows, columns);
  const View lines = by_columns ? transposed(values) : values;
  if (by_columns) std::swap(rows, columns);
  if (lines.row_stride == columns * lines.col_stride) columns *= std::exchange(rows, 1);
  Extent extent;
  for (int64_t i = 0; i < rows && columns > 0; ++i) {
    extent = join(extent, row_extent(lines.from(i, 0), columns, isa));
  }
  return quantizer_for(extent, range);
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

using namespace gemm8::detail;

gemm8_status gemm8_find_quantization(int64_t m, int64_t n, const gemm8_matrix* input,
                                     gemm8_range range, gemm8_form form, float* scales,
                                     int32_t* zero_points) {
  return guarded([&] {
    check_dimension(m, "m");
    check_dimension(n, "n");
    View values = check_matrix(check_pointer(input, "input"), m, n, kFloatTypes, "input");
    check_data(values, m, n, "input");
    check_range(range, GEMM8_RANGE_SYMMETRIC, GEMM8_RANGE_ASYMMETRIC, "range");
    const Form shape = form == 0 ? Form::scalar : check_form(form, kVectorForms, "form");
    if (shape == Form::column) {
      values = transposed(values);
      std::swap(m, n);
    }
    if (scales == nullptr && (shape == Form::scalar || m > 0)) {
      fail(GEMM8_INVALID_ARGUMENT, "scales is NULL");
    }
    if (shape != Form::scalar) {
      find_row_quantizers(values, m, n, range, default_isa(), scales, zero_points);
      return;
    }
    const Quantizer found = find_quantizer(values, m, n, range, default_isa());
    store(scales, found.scale);
    if (zero_points != nullptr) store(zero_points, found.zero_point);
  });
}
