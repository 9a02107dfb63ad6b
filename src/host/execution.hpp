// Where and how a call runs: a gemm8_context with its defaults filled in.
#pragma once

#include "src/base/types.hpp"
#include "src/host/team.hpp"
#include "src/kernels/machine.hpp"

namespace gemm8::detail {

struct Execution {
  Machine machine;
  gemm8_parallel_for parallel_for;  // null: the default threads
  void* user_data;
  void* workspace;
  size_t workspace_size;
};

// Validates `context`, which may be null. On every call's path, so it takes no lock.
Execution resolve_execution(const gemm8_context* context);

// For the size of a caller's workspace. The call may come on another thread, where OpenMP's count
// differs, so the size does not depend on that count.
Machine machine_for_workspace(const gemm8_context* context);

// For a plan, which keeps the ISA and the caches of `planned` and uses no more threads.
Execution resolve_execution(const gemm8_context* context, const Machine& planned);

// The best ISA under the cap, for the calls that take no context.
Isa default_isa();
void set_isa_cap(Isa cap);
// Why this host, or the cap, rules `isa` out; null if nothing does.
const char* obstacle_to(Isa isa);

// Runs every task, through the hook or the default threads.
void parallel_for(const Execution& execution, const Tasks& tasks);

}  // namespace gemm8::detail
