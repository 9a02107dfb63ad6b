// The loops around the kernels: one thread's blocks of one region of one member.
#pragma once

#include "src/execute/block_queue.hpp"
#include "src/execute/job.hpp"

namespace gemm8::detail {

void run_blocks(const Job& job, const Member& member, const Region& region, BlockQueue queue,
                Scratch scratch);

}  // namespace gemm8::detail
