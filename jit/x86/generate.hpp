// The way into the generator. It knows nothing of the host, so any host can make any kernel.
#pragma once

#include <string>
#include <vector>

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

// Position independent, entered at byte 0, and meant for an address that is a multiple of 64.
struct MachineCode {
  std::vector<uint8_t> bytes;
  size_t instruction_bytes = 0;  // constants follow
};

MachineCode generate(const KernelKey& key);

// One word, for profilers and listings.
std::string kernel_name(const KernelKey& key);

}  // namespace gemm8::detail::jit
