// What the machine can do at best, as contenders that are timed among the others.
#pragma once

#include <cstddef>

#include "bench/micro/workload.hpp"
#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers {

struct Limit {
  Call call;
  double workloads = 1;  // how many times the workload's operations or bytes one call gets through
};

// The workload's operations at the rate of the dot step.
Limit dot_limit(const bench::Workload& workload, int threads);
// Reading as many bytes as its weights, from whichever cache they fit in.
Limit read_limit(const bench::Workload& workload, int threads);
// memcpy with as much traffic as its input and output make.
Limit copy_limit(const bench::Workload& workload, int threads);

}  // namespace gemm8::peers
