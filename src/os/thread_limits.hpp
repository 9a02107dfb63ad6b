// How many threads the process's surroundings allow.
#pragma once

#include <string>

namespace gemm8::detail {

// From the cgroup, and from OMP_NUM_THREADS, as they are now. GEMM8_MAX_THREADS for no limit.
int find_quota_limit() noexcept;
int find_variable_limit() noexcept;

// The CPUs that the quotas of this process's cgroup (v1 or v2) and its ancestors pay for, rounded
// up; GEMM8_MAX_THREADS if there is none. /proc and the mounts are looked for under `root`.
int find_cgroup_limit(const std::string& root);

}  // namespace gemm8::detail
