// Generated kernels, shared by all threads and bounded in size.
#pragma once

#include <memory>

#include "jit/kernel.hpp"

namespace gemm8::detail {

// Keeps the code mapped, so eviction never frees a kernel that someone holds.
struct CachedKernel {
  KernelFn entry = nullptr;
  std::shared_ptr<const void> code;
};

// Generates on a miss. `entry` is null where the host refuses executable memory; the dispatcher
// then offers only the portable ISA, and can say why.
CachedKernel find_kernel(const KernelKey& key);

}  // namespace gemm8::detail
