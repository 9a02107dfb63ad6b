// Finding a scale and a zero point from float data.
#pragma once

#include "src/base/view.hpp"

namespace gemm8::detail {

struct Quantizer {
  float scale;
  int32_t zero_point;
};

// For the rows x columns values of `values` (f32, bf16 or f16, any strides) taken together, as
// gemm8_range defines it.
Quantizer find_quantizer(const View& values, int64_t rows, int64_t columns, gemm8_range range,
                         Isa isa);

// The same for each row alone, and fast in either layout. `zero_points` may be null.
void find_row_quantizers(const View& values, int64_t rows, int64_t columns, gemm8_range range,
                         Isa isa, float* scales, int32_t* zero_points);

}  // namespace gemm8::detail
