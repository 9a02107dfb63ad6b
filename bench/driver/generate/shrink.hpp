// Reduces a failing case to one that is easier to debug.
#pragma once

#include "bench/driver/runner.hpp"

namespace gemm8::driver {

// A case that fails too, and from which no single key can be dropped nor any size cut.
Case shrink(const Case& failing, Runner& runner);

}  // namespace gemm8::driver
