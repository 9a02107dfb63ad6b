// Cases that no file lists. They depend on the seed alone.
#pragma once

#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

Case random_case(uint64_t seed, int64_t index);

// Among them, these have every two choices of generate/options.hpp that go together.
std::vector<Case> all_pairs(uint64_t seed);

}  // namespace gemm8::driver
