// Weights with scales along K, as data: w = d * s * (T[q] - z) + e * t. Kernels are generated from
// a GroupFormat, and docs/packed-format.md draws the layout.
//
// K is cut into spans, each with one d, e and z for every column. A span is cut into slices, which
// hold the codes q, and the integers s and t of their sub-blocks. A product rounds once for each
// link, which is a span, or a part of one where A has smaller groups of its own.
#pragma once

#include "src/base/types.hpp"

namespace gemm8::detail {

constexpr int kLeastSubBlock = 16;
constexpr int kMostSpan = 256;
constexpr int kMostSliceDepth = 32;

// A span fills whole lines of its panel.
constexpr int least_span(int64_t bits) { return static_cast<int>(32 / bits); }

// With groups, A's zero points are within this, so that a link's sum fits in 32 bits.
constexpr int kMostZeroPointWithGroups = 1024;

enum class ScaleType : uint8_t {
  f32,
  bf16,
  f16,
  power_of_two,  // 2^(byte - 128)
  none,          // d is 1: plain panels, whose s8 codes are two's complement, beside a grouped A
};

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
  // These two are of a product, and not of the weights.
  uint8_t link_shift = 0;
  bool a_has_zero_points = false;  // once it is s8

  explicit constexpr operator bool() const { return bits != 0; }
  bool operator==(const GroupFormat&) const = default;

  constexpr int span() const { return 1 << span_shift; }
  constexpr int link() const { return 1 << link_shift; }
  constexpr bool has_scales() const { return bits != 0 && scale_type != ScaleType::none; }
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
    if (scale_type == ScaleType::none) return 0;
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

}  // namespace gemm8::detail
