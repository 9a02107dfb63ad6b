// What the families for grouped weights share: the layout of A (see SpanRow), and the block sizes.
#pragma once

#include "src/base/span_row.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

// A faster way to quantize and lay out up to kMostSpan contiguous f32, which are whole links of
// whole slices. It may decline, by giving false.
using FloatPacker = bool (*)(SpanRow row, const std::byte* values, int count, std::byte* to);

// A chunk of floats is quantized link by link. One of bytes gets its groups' scales, or 1.
void pack_span_rows(const Chunk& chunk, const ChunkTarget& target, bool sums_in_words,
                    FloatPacker fast);

template <bool kSumsInWords, FloatPacker kFast = nullptr>
constexpr APacker span_row_packer() {
  return {
      .pack = [](const Chunk& chunk,
                 const ChunkTarget& target) { pack_span_rows(chunk, target, kSumsInWords, kFast); },
      .offset =
          [](const GroupFormat& groups, int64_t, int64_t first) {
            return SpanRow{groups, kSumsInWords}.bytes_before(first);
          }};
}

constexpr Corrections kSpanCorrections{.subtracts_a_zero_point = true};

Blocks span_blocks(const Shape& shape, const Machine& machine);
double span_nanoseconds(const Shape& shape, Isa isa);

}  // namespace gemm8::detail
