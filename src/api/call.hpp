// What the entries for products, passes and convolutions have in common, once they have a Problem.
#pragma once

#include <chrono>

#include "src/api/guarded.hpp"
#include "src/api/log.hpp"
#include "src/execute/tasks.hpp"
#include "src/host/settings.hpp"
#include "src/os/cancellation.hpp"
#include "src/problem/sized.hpp"

namespace gemm8::detail {

inline bool is_empty(const Problem& problem, int64_t m) {
  return m == 0 || problem.n == 0 || problem.batch.count == 0;
}

// Calls body(execution), and once more if the host turns out to refuse generated code.
template <class Body>
void with_execution(const gemm8_context* context, Body&& body) {
  try {
    body(resolve_execution(context));
  } catch (const CodeRefused&) {
    body(resolve_execution(context));
  }
}

// Calls run(), and under GEMM8_VERBOSE then log(seconds).
template <class Run, class Log>
void run_and_log(Run&& run, Log&& log) {
  if (!is_verbose()) return run();
  const NoCancellation no_cancellation;
  const auto start = std::chrono::steady_clock::now();
  run();
  log(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

template <class Desc, class Run>
void run_logged(const Desc& desc, Run&& run) {
  run_and_log(run, [&](double seconds) { log_call(desc, last_call(), seconds); });
}

// Checks the operands' addresses and runs. `kernels` is null for the calling thread's own.
void solve(const Problem& problem, const Execution& execution, KernelSet* kernels = nullptr);
void solve(const Problem& problem, const gemm8_context* context);

void find_workspace_size(const Problem& problem, const gemm8_context* context, size_t* bytes);
void visit_kernels(const Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit,
                   void* user_data);

}  // namespace gemm8::detail
