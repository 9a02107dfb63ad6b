// Looking for NaN and the infinities.
#pragma once

#include "src/base/view.hpp"

namespace gemm8::detail {

// Whether none of the rows x columns `values` (f32, bf16 or f16, any strides) is one of those.
bool is_finite(const View& values, int64_t rows, int64_t columns);

}  // namespace gemm8::detail
