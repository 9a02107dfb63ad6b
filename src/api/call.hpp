// What the entries for products, passes and convolutions have in common, once they have a Problem.
#pragma once

#include <chrono>

#include "src/api/guarded.hpp"
#include "src/api/log.hpp"
#include "src/execute/tasks.hpp"
#include "src/host/settings.hpp"
#include "src/os/cancellation.hpp"
#include "src/problem/sized.hpp"
#include "src/problem/validate.hpp"

namespace gemm8::detail {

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

// A call without a plan. It plans, or finds the recipe of a recent call, and runs as a plan does.
void solve(const Problem& problem, const gemm8_context* context);

void find_workspace_size(const Problem& problem, const gemm8_context* context, size_t* bytes);
void visit_kernels(const Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit,
                   void* user_data);

// The bodies of the three entries that each kind of descriptor has.
template <class Desc, class Use>
gemm8_status with_problem(const Desc* desc, Use&& use) {
  return guarded([&] {
    Problem problem;
    const Sized whole(desc, "desc");
    describe(*whole, problem);
    use(*whole, problem);
  });
}

template <class Desc>
gemm8_status run_entry(const Desc* desc, const gemm8_context* context) {
  return with_problem(desc, [&](const Desc& whole, const Problem& problem) {
    run_logged(whole, [&] { solve(problem, context); });
  });
}

template <class Desc>
gemm8_status workspace_size_entry(const Desc* desc, const gemm8_context* context, size_t* bytes) {
  return with_problem(desc, [&](const Desc&, const Problem& problem) {
    find_workspace_size(problem, context, bytes);
  });
}

template <class Desc>
gemm8_status kernels_entry(const Desc* desc, gemm8_isa isa, gemm8_kernel_visitor visit,
                           void* user_data) {
  return with_problem(desc, [&](const Desc&, const Problem& problem) {
    visit_kernels(problem, isa, visit, user_data);
  });
}

}  // namespace gemm8::detail
