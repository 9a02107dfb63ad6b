#include "src/weights/pack.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/base/error.hpp"
#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/quantize/finite.hpp"
#include "src/quantize/lines.hpp"
#include "src/quantize/range.hpp"
#include "src/quantize/round.hpp"
#include "src/weights/panels.hpp"

namespace gemm8::detail {
namespace {

// Reads matrix `index` of a float B in the order in which it lies.
void check_finite(const PackSource& source, int64_t index) {
  const View b = of_matrix(source.b, index);
  if (is_finite(b, source.shape.k, source.shape.n)) return;
  for (int64_t row = 0; row < source.shape.k; ++row) {
    for (int64_t column = 0; column < source.shape.n; ++column) {
      const float value = load_float(b.at(row, column), b.type);
      if (std::isfinite(value)) continue;
      fail(GEMM8_INVALID_ARGUMENT,
           "b holds %s in row %ld, column %ld of matrix %ld; refuse_nan allows only finite weights",
           std::isnan(value) ? "NaN" : "an infinity", row, column, index);
    }
  }
}

// The places of one matrix in a new image. The last three may be null.
struct Target {
  std::byte* panels;
  int32_t* column_sums;
  float* scales;
  int32_t* zero_points;
  float* bias;
};

Target target_of(const gemm8_packed& packed, int64_t index) {
  const auto part = [&](const auto* array) {
    return array == nullptr ? nullptr : writable(array) + index * packed.padded_n();
  };
  return {writable(packed.panels) + index * packed.matrix_bytes(), part(packed.column_sums),
          part(packed.scales), part(packed.zero_points), part(packed.bias)};
}

template <class T>
void copy_per_column(const View& from, int64_t n, T (*read)(const void*, Type), T* to) {
  for (int64_t j = 0; from && j < n; ++j) to[j] = read(from.at(0, j), from.type);
}

void find_one_scale(const PackSource& source, const View& b, const Target& to, Isa isa) {
  const int64_t n = source.shape.n;
  const Quantizer found = find_quantizer(b, source.shape.k, n, source.quantization.range, isa);
  std::fill_n(to.scales, n, found.scale);
  if (to.zero_points != nullptr) std::fill_n(to.zero_points, n, found.zero_point);
}

// A strip of columns at a time, so that the bytes never exist twice, and so that the floats are
// still in a cache after their scales have been found.
void quantize_and_pack(const PackSource& source, const View& b, const Target& to, Isa isa) {
  const int64_t k = source.shape.k;
  const int64_t n = source.shape.n;
  const Quantization& how = source.quantization;
  const bool finds_scales = how.range != GEMM8_RANGE_GIVEN;
  if (finds_scales && how.form != Form::column) find_one_scale(source, b, to, isa);
  std::vector<uint8_t> strip(k * std::min(n, kMaxRoundedColumns));
  for (int64_t first = 0; first < n; first += kMaxRoundedColumns) {
    const int64_t width = std::min(kMaxRoundedColumns, n - first);
    const View floats = k == 0 ? b : b.from(0, first);
    float* const scales = to.scales + first;
    int32_t* const zero_points = to.zero_points == nullptr ? nullptr : to.zero_points + first;
    if (finds_scales && how.form == Form::column) {
      find_row_quantizers(transposed(floats), width, k, how.range, isa, scales, zero_points);
    }
    if (k == 0) continue;
    const View bytes = round_to_bytes(floats, k, width, scales, zero_points, how, strip.data());
    pack_panels(bytes, k, width, to.panels + first / kPanelColumns * panel_bytes(k),
                to.column_sums + first, isa);
  }
}

}  // namespace

void pack(const PackSource& source, const gemm8_packed& packed, Isa isa) {
  const int64_t k = source.shape.k;
  const int64_t n = source.shape.n;
  for (int64_t index = 0; n > 0 && index < packed.count; ++index) {
    if (source.refuses_nan && !is_byte(source.b.type)) check_finite(source, index);
    const Target to = target_of(packed, index);
    const View b = of_matrix(source.b, index);
    copy_per_column(of_matrix(source.scale, index), n, load_float, to.scales);
    copy_per_column(of_matrix(source.zero_point, index), n, load_integer, to.zero_points);
    copy_per_column(of_matrix(source.bias, index), n, load_float, to.bias);
    if (is_byte(b.type)) {
      pack_panels(b, k, n, to.panels, to.column_sums, isa);
    } else {
      quantize_and_pack(source, b, to, isa);
    }
  }
}

}  // namespace gemm8::detail
