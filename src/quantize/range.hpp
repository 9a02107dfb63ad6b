// Finding a scale and a zero point from float data.
#pragma once

#include "src/quantize/extent.hpp"

namespace gemm8::detail {

struct Quantizer {
  float scale;
  int32_t zero_point;
};

// Of the finite ones among the rows x columns `values` (f32, bf16 or f16, any strides).
Extent find_extent(const View& values, int64_t rows, int64_t columns, Isa isa);
// As gemm8_range defines it, with the limits of `bits` in place of a byte's.
Quantizer quantizer_for(Extent extent, gemm8_range range, int bits = 8);

inline Quantizer find_quantizer(const View& values, int64_t rows, int64_t columns,
                                gemm8_range range, Isa isa) {
  return quantizer_for(find_extent(values, rows, columns, isa), range);
}

// The same for each row alone, and fast in either layout. `zero_points` may be null.
void find_row_quantizers(const View& values, int64_t rows, int64_t columns, gemm8_range range,
                         Isa isa, float* scales, int32_t* zero_points);

}  // namespace gemm8::detail
