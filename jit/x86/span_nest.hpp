// Products with grouped weights, for any GroupFormat. A is in SpanRows, which on plain AVX2 are for
// sums in 16 bits. Factors::depth counts spans, and the partial sums are f32.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

constexpr int kMostSpanTileRows = 6;  // with the row of ones
// Two tiles of 32-bit values, each at most a strip wide.
constexpr int64_t kSpanScratchBytes = int64_t{2} * kMostSpanTileRows * kStripColumns * 4;

void emit_spans(Assembler& assembler);

}  // namespace gemm8::detail::jit
