// The process's environment, its standard error, and fork.
#pragma once

#include <string_view>

namespace gemm8::detail {

// Null if it is not set. Always null in a set-user-ID program, whose caller must not be able to
// make it write logs and files.
const char* environment_variable(const char* name);

// In one write, so that the lines of several threads do not mix. Leaves errno as it was.
void write_to_standard_error(std::string_view text);

// Has every later fork call these. Any of them may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

// False only if it is certain that the process has had no thread but this one.
bool may_have_other_threads();

}  // namespace gemm8::detail
