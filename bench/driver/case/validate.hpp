// Keeps from the driver whatever the library would refuse, and whatever would not fit in memory.
#pragma once

#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

// Throws a Mistake that names the key at fault. Of a skipped case, only the size is checked.
void validate(const Case& c);

// Of all operands, from first element to last.
double operand_bytes(const Case& c);

// A convolution's m (rows) and k (columns). Throws a Mistake if the geometry is impossible.
Shape patch_matrix(const Convolution& conv, int64_t out_channels);

}  // namespace gemm8::driver
