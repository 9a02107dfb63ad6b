// The instruction limits: each way to multiply bytes, as a bare register tile fed from L1.
#pragma once

#include <functional>
#include <span>

#include "gemm8/gemm8.h"

namespace gemm8::bench {

struct DotLoop {
  std::function<void()> run;  // only reads memory, so threads may share it
  double operations = 0;
};

struct DotStep {
  const char* name;
  gemm8_isa isa;
  DotLoop (*generate)();
};

std::span<const DotStep> dot_steps();
// The step that bounds an exact product of any bytes on `isa`; null for the portable kernel.
const DotStep* limit_of(gemm8_isa isa);

}  // namespace gemm8::bench
