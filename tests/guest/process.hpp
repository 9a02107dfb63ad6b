// For tests that need the library untouched, or that change the process for good.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gemm8::test {

// Runs the current test again in a new process, where it returns true. Here it returns false, with
// that run's verdict; anything on its standard error is a failure. The new process has no GEMM8_
// or OMP_ variables but for `variables` (NAME=VALUE).
bool in_new_process(std::vector<std::string> variables = {});

int64_t thread_count();

// Sanitizers hold on to freed memory, and make stack frames larger.
bool is_sanitized();

}  // namespace gemm8::test

#define GEMM8_IN_NEW_PROCESS(...) \
  if (!gemm8::test::in_new_process({__VA_ARGS__})) return
