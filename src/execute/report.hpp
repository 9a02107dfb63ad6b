// What gemm8_get_last_call tells of a thread's latest call.
#pragma once

#include "src/execute/job.hpp"
#include "src/host/workspace.hpp"

namespace gemm8::detail {

// A call with no result to write.
constexpr gemm8_call_info empty_report(Isa dispatched) {
  return {.size = sizeof(gemm8_call_info),
          .isa = static_cast<gemm8_isa>(dispatched),
          .method = "empty",
          .threads = 1};
}

inline gemm8_call_info report_of(const Job& job, Isa dispatched, int threads,
                                 size_t scratch_bytes) {
  const Blocks& blocks = job.schedule.blocks;
  return {.size = sizeof(gemm8_call_info),
          .isa = static_cast<gemm8_isa>(dispatched),
          .method = job.schedule.family->name,
          .threads = threads,
          .block_m = blocks.m,
          .block_n = blocks.n,
          .block_k = blocks.k,
          .workspace_bytes = Workspace::size_to_supply(scratch_bytes)};
}

inline thread_local constinit gemm8_call_info latest_call{.size = sizeof(gemm8_call_info),
                                                          .method = "empty"};

}  // namespace gemm8::detail
