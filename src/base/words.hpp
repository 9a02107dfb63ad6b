// The words of a case line (docs/case-format.md), which the log writes and the driver reads.
#pragma once

#include <array>

namespace gemm8::detail {

// Each is indexed by the values of its enumeration in gemm8.h.
inline constexpr std::array kTypeWords{"", "u8", "s8", "s32", "f32", "bf16", "f16"};
inline constexpr std::array kFormWords{"none", "scalar", "per_row", "per_column", "matrix"};
inline constexpr std::array kRangeWords{"given", "symmetric", "symmetric_full", "asymmetric"};
inline constexpr std::array kPaddingWords{"valid", "same", "same_lower"};

}  // namespace gemm8::detail
