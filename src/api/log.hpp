// GEMM8_VERBOSE: each call as a case line on stderr, which `gemm8 check` and `gemm8 perf` replay.
#pragma once

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// For calls that succeeded, so the descriptors are valid. Each makes one write and no allocation.
// Of the caller's data, only scalar zero points and offsets are read, since they pick the method.
void log_call(const gemm8_matmul_desc& desc, const gemm8_call_info& info, double seconds) noexcept;
void log_call(const gemm8_group& group, const gemm8_call_info& info, double seconds) noexcept;
void log_call(const gemm8_elementwise_desc& desc, const gemm8_call_info& info,
              double seconds) noexcept;
void log_call(const gemm8_convolution_desc& desc, const gemm8_call_info& info,
              double seconds) noexcept;

}  // namespace gemm8::detail
