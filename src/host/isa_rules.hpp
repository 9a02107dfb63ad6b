// Which ISAs a host allows, as a pure function of facts, so that tests can make up any host.
#pragma once

#include "src/base/cpu_features.hpp"
#include "src/base/types.hpp"

namespace gemm8::detail {

struct HostFacts {
  CpuFeatures cpu;
  Isa cap;
  // Asking has effects on the process, so these are called only once all else allows an ISA.
  bool (*may_execute_code)();
  bool (*may_use_tiles)();
};

// Why `isa` cannot be used, as a string literal; null if it can.
const char* find_obstacle(const HostFacts& host, Isa isa);

Isa find_best_isa(const HostFacts& host);

}  // namespace gemm8::detail
