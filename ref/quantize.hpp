// Floats to 8 bits or fewer, with a scale that is given or found.
#pragma once

#include "ref/grid.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {

Quantized quantize(int64_t rows, int64_t columns, const Grid& values, const gemm8_quantization& how,
                   const Grid& scale, const Grid& zero_point, int64_t bits = 8);

}  // namespace gemm8::ref
