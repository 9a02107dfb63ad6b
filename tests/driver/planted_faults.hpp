// Implementations that are wrong on purpose, in the ways that real kernels have been.
#pragma once

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// Each is gemm8 with one fault, and skips the cases that the fault cannot be planted in.
Implementation saturating_dot_step();
Implementation wrong_last_column();
Implementation write_past_c();
Implementation ties_away_from_zero();
Implementation dropped_post_op();

// gemm8, followed by `misdeed`.
Implementation library_then(std::function<void(Problem&)> misdeed);

}  // namespace gemm8::driver
