// Spreads jobs over threads. Nothing fails once the first task has started.
#pragma once

#include <span>

#include "src/execute/job.hpp"

namespace gemm8::detail {

// `threads` share the tasks of all the jobs.
size_t scratch_bytes(std::span<const Job> jobs, int threads);

// Leaves a report of the first job for gemm8_get_last_call. `only_member`, for one job that is no
// batch, takes the place of its own operands; so a plan can share its jobs between calls.
void run_jobs(std::span<const Job> jobs, int threads, const Execution& execution,
              const Member* only_member = nullptr);
// The report of a call with no result to write.
void report_empty_call(const Execution& execution);

const gemm8_call_info& last_call();

}  // namespace gemm8::detail
