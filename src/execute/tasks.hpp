// Spreads jobs over threads. Nothing fails once the first task has started.
#pragma once

#include <span>

#include "src/execute/job.hpp"
#include "src/host/execution.hpp"

namespace gemm8::detail {

// `threads` share the tasks of all the jobs.
size_t scratch_bytes(std::span<const Job> jobs, int threads);

// Leaves a report of the first job for gemm8_get_last_call.
void run_jobs(std::span<const Job> jobs, int threads, const Execution& execution);
// Checks the job's addresses first.
void run_job(Job job, const Execution& execution);
// The report of a call with no result to write.
void report_empty_call(const Execution& execution);

const gemm8_call_info& last_call();

}  // namespace gemm8::detail
