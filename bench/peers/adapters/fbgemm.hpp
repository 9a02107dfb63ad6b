// FBGEMM, as PyTorch's libtorch_cpu exports it. The adapter is a module that is loaded apart:
// PyTorch has its own cpuinfo, and would misread the CPU through any other in the process.
#pragma once

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers {

struct Fbgemm {
  const char* version;
  void (*cap_isa)(gemm8_isa);  // only before the first call
  Call (*matmul)(const gemm8_matmul_desc&, const Options&);
  Call (*convolution)(const gemm8_convolution_desc&, const Options&);
};

}  // namespace gemm8::peers

extern "C" [[gnu::visibility("default")]] const gemm8::peers::Fbgemm gemm8_fbgemm;
