// Float weights to bytes, as gemm8_quantization defines it.
#pragma once

#include "src/base/view.hpp"
#include "src/quantize/quantization.hpp"

namespace gemm8::detail {

constexpr int64_t kMaxRoundedColumns = 256;

// Writes the rows x columns `values` (f32, bf16 or f16, any strides) densely to `bytes`, in the
// order in which they lie, and returns a view of the result. Each column has a scale and, unless
// `zero_points` is null, a zero point.
View round_to_bytes(const View& values, int64_t rows, int64_t columns, const float* scales,
                    const int32_t* zero_points, const Quantization& how, uint8_t* bytes);

}  // namespace gemm8::detail
