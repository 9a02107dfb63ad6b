// Weights with scales along K, as data: w = d * s * (T[q] - z) + e * t. Kernels are generated from
// a GroupFormat, and docs/packed-format.md draws the layout.
//
// K is cut into spans, each with one d, e and z for every column. A span is cut into slices, which
// hold the codes q, and the integers s and t of their sub-blocks.
#pragma once

#include "src/base/types.hpp"

namespace gemm8::detail {

constexpr int kLeastSpan = 16;
constexpr int kMostSpan = 256;
constexpr int kMostSliceDepth = 32;

// A span fills whole lines of its panel.
constexpr int least_span(int64_t bits) { return static_cast<int>(32 / bits); }

enum class ScaleType : uint8_t { f32, bf16, f16, power_of_two };  // the last is 2^(byte - 128)

enum class CodeTable : uint8_t { none, iq4_nl, mxfp4 };

// T[q] + z, so that all kernels multiply by unsigned values.
constexpr std::array<uint8_t, 16> values_of(CodeTable table) {
  if (table == CodeTable::mxfp4) return {12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0};
  return {1, 24, 45, 63, 79, 93, 106, 118, 129, 141, 153, 166, 181, 197, 217, 241};
}

// Some bits of every code of a slice. A byte holds 8 / width of them, from consecutive quads.
struct Plane {
  int offset;  // in the slice
  int width;
  int first_bit;  // of the code

  constexpr int line_offset(int quad) const { return offset + quad * width / 8 * kLineBytes; }
  constexpr int shift(int quad) const { return quad * width % 8; }
  constexpr uint32_t mask() const { return 0x01010101U * ((1U << width) - 1); }
};

// All sizes and offsets are in bytes, for a panel of 16 columns.
struct GroupFormat {
  uint8_t bits = 0;  // of a code: 2 to 6, or 8. 0 for weights without groups
  uint8_t span_shift = 0;
  CodeTable table = CodeTable::none;
  uint8_t zero_point = 0;        // z: 0, or the middle of the values
  bool has_zero_points = false;  // z is a byte of each span instead
  ScaleType scale_type = ScaleType::f32;
  bool has_offsets = false;       // e, of the scale's type. Then z is 0
  uint8_t sub_block = 0;          // K values with one s, and with offsets one t: 16 or 32; or 0
  bool shares_sub_bytes = false;  // s and t are the low and high half of one byte

  explicit constexpr operator bool() const { return bits != 0; }
  bool operator==(const GroupFormat&) const = default;

  constexpr int span() const { return 1 << span_shift; }
  constexpr int slice_depth() const { return std::min(span(), kMostSliceDepth); }
  constexpr int slices() const { return span() / slice_depth(); }
  constexpr int sub_blocks_per_slice() const {
    return sub_block == 0 ? 0 : slice_depth() / sub_block;
  }
  // The greatest T[q] + z.
  constexpr int most_value() const {
    return table == CodeTable::none ? (1 << bits) - 1 : std::ranges::max(values_of(table));
  }

  // Within a slice.
  constexpr Plane low_plane() const { return {0, bits == 8 ? 8 : bits >= 4 ? 4 : 2, 0}; }
  constexpr Plane high_plane() const {  // whose width may be 0
    const int low = low_plane().width;
    return {slice_depth() * low * kPanelColumns / 8, bits - low, low};
  }
  constexpr int sub_scales_offset(int sub) const {
    const int arrays = has_offsets && !shares_sub_bytes ? 2 : 1;
    return (slice_depth() * bits / 8 + sub * arrays) * kPanelColumns;
  }
  constexpr int sub_offsets_offset(int sub) const {
    return sub_scales_offset(sub) + (shares_sub_bytes ? 0 : kPanelColumns);
  }
  constexpr int slice_bytes() const { return sub_scales_offset(sub_blocks_per_slice()); }

  // Within a span.
  constexpr int scale_size() const {
    return scale_type == ScaleType::f32 ? 4 : scale_type == ScaleType::power_of_two ? 1 : 2;
  }
  constexpr int scales_offset() const { return slices() * slice_bytes(); }
  constexpr int offsets_offset() const { return scales_offset() + scale_size() * kPanelColumns; }
  constexpr int zero_points_offset() const {
    return offsets_offset() + (has_offsets ? scale_size() * kPanelColumns : 0);
  }
  constexpr int span_bytes() const {
    return zero_points_offset() + (has_zero_points ? kPanelColumns : 0);
  }

  constexpr int64_t panel_bytes(int64_t k) const { return ceil_div(k, span()) * span_bytes(); }
};

// A row of A as the kernels of grouped weights read it. Each span has slices of s8 values, each
// followed by its 32-bit terms, and then an f32 scale and a 32-bit term of the whole span.
//
// A term is the sum of its values if z is 0, and else -z times that sum. For kernels that sum in 16
// bits, the terms of a slice are then two s16: z times the sum of the first two values of each
// quad, and the same of the last two. They take the halves of a byte apart, so there z is z / 16.
struct SpanRow {
  GroupFormat format;
  bool sums_in_words = false;

  constexpr int terms_per_slice() const {
    if (format.sub_block != 0) return format.sub_blocks_per_slice();
    return sums_in_words && format.zero_point != 0 ? 1 : 0;
  }
  constexpr bool splits_bytes() const { return sums_in_words && format.most_value() > 127; }
  constexpr int term_offset(int index) const { return format.slice_depth() + 4 * index; }
  constexpr int slice_bytes() const { return term_offset(terms_per_slice()); }
  constexpr int scale_offset() const { return format.slices() * slice_bytes(); }
  constexpr int span_term_offset() const { return scale_offset() + 4; }
  constexpr int span_bytes() const { return span_term_offset() + 4; }
};

}  // namespace gemm8::detail
