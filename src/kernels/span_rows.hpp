// What the families for grouped weights share: the layout of A (see SpanRow), and the block sizes.
#pragma once

#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

// Enough for every format.
constexpr int64_t span_row_bytes(int64_t depth) {
  constexpr SpanRow kLongest{{.bits = 4, .span_shift = 4, .zero_point = 8}, true};
  return padded_row_bytes(round_up(depth, kMostSpan) / kLeastSpan * kLongest.span_bytes());
}

// A chunk of floats is quantized span by span. One of s8 gets scales of 1.
void pack_span_rows(const Chunk& chunk, const ChunkTarget& target, bool sums_in_words);

template <bool kSumsInWords>
constexpr APacker kSpanRows{
    .row_bytes = span_row_bytes,
    .pack = [](const Chunk& chunk,
               const ChunkTarget& target) { pack_span_rows(chunk, target, kSumsInWords); },
    .offset =
        [](const GroupFormat& groups, int64_t, int64_t first) {
          return first / groups.span() * SpanRow{groups, kSumsInWords}.span_bytes();
        }};

Blocks span_blocks(const Shape& shape, const Machine& machine);
double span_nanoseconds(const Shape& shape, Isa isa);

}  // namespace gemm8::detail
