// Cases that no file lists. They depend on the seed alone.
#pragma once

#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

Case random_case(uint64_t seed, int64_t index);
// Of the same sizes, but row-major u8 x s8 to s32, with or without gaps between rows.
Case random_bare_product(uint64_t seed, int64_t index);

// Among them, these have every two choices of generate/options.hpp that go together.
std::vector<Case> all_pairs(uint64_t seed);

}  // namespace gemm8::driver
