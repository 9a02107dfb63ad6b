// The programs that kernels run, which are more than the caller's epilogue.
#pragma once

#include "src/kernels/family.hpp"

namespace gemm8::detail {

// The epilogue, after the steps that make up for what the family's sums lack.
Program final_program(const KernelFamily& family, const Traits& traits, const Program& epilogue);

// Stores the sums as they are, for the next block of K to add to.
Program partial_program();

// Turns a float A into bytes. It has slots of its own.
enum QuantizeSlot : uint8_t { kQuantized, kDivisor, kShift, kLeast, kMost };
Program quantize_program(const Traits& traits);

}  // namespace gemm8::detail
