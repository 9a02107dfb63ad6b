// The slow path for sums that could leave 32 bits. It keeps them whole, and rounds once.
#pragma once

#include "src/execute/job.hpp"

namespace gemm8::detail {

// For a problem that may_be_wide: a bound from K, the zero points, the offsets and the old C of
// this region. Where both paths are right they give the same bytes, so each task decides for
// itself.
bool needs_wide_sums(const Job& job, const Member& member, const Region& region);

void run_wide(const Job& job, const Member& member, const Region& region, Scratch scratch);

}  // namespace gemm8::detail
