// The loops around the kernels: one region of one member, on one thread.
#pragma once

#include "src/run/job.hpp"

namespace gemm8::detail {

void run_blocks(const Job& job, const Member& member, const Region& region, Scratch scratch);

}  // namespace gemm8::detail
