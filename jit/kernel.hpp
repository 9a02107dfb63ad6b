// The one kernel contract. (Being filled in: the cache treats a key as plain bytes.)
#pragma once

#include "jit/types.hpp"

namespace gemm8::detail {

// No padding, so keys are hashed and compared as bytes.
struct KernelKey {
  Isa isa;
};

struct KernelArgs;
using KernelFn = void (*)(const KernelArgs*);

}  // namespace gemm8::detail
