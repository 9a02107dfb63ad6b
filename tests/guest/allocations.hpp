// Counts, and can fail, the allocations and mappings of this program, the static library's too.
// For one thread at a time.
#pragma once

#include <cstdint>

namespace gemm8::test {

struct Allocations {
  bool is_watching = false;
  int64_t attempts = 0;  // while watching
  int64_t failing = -1;  // the attempt to fail, counted from 0
  int64_t live = 0;      // made while watching, and not yet freed
};

extern Allocations allocations;

}  // namespace gemm8::test
