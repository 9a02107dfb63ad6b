// Integer weights as a caller holds them: several to a byte or a word, and perhaps biased.
#pragma once

#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

// Points `weights` to a copy of `b`, which has a byte to each integer, in the format's layout.
void encode_codes(const WeightFormat& format, const Tensor& b, Problem& problem,
                  gemm8_pack_desc& weights);

}  // namespace gemm8::driver
