// The loops around the kernels: one thread's blocks of one region of one member.
#pragma once

#include "src/run/block_queue.hpp"
#include "src/run/job.hpp"

namespace gemm8::detail {

void run_blocks(const Job& job, const Member& member, const Region& region, BlockQueue queue,
                Scratch scratch);

}  // namespace gemm8::detail
