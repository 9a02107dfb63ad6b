// One span of one column of grouped weights, taken out of its panel and put back.
#pragma once

#include <utility>

#include "src/base/group_format.hpp"
#include "src/base/scalar.hpp"

namespace gemm8::detail {

struct Span {
  uint8_t codes[kMostSpan];
  uint8_t sub_scales[kMostSpan / kLeastSubBlock];  // s8
  uint8_t sub_offsets[kMostSpan / kLeastSubBlock];
  uint8_t scale[4];  // both as stored
  uint8_t offset[4];
  uint8_t zero_point;
};

// Up to kMostSpan codes of all the columns of a panel, a byte each, as plain packed weights lie.
using Line = std::array<uint32_t, kPanelColumns>;
using Quads = std::array<Line, kMostSpan / kQuad>;

inline uint8_t& code_at(Quads& quads, int row, int column) {
  return reinterpret_cast<uint8_t*>(
      &quads)[row / kQuad * kLineBytes + column * kQuad + row % kQuad];
}

// What makes the codes of a plain grouping unsigned.
inline int code_bias(const GroupFormat& format, Type type) {
  return type == Type::s8 ? (1 << format.bits) / 2 : 0;
}

inline float load_scale(const void* address, ScaleType type) {
  if (type == ScaleType::none) return 1;
  if (type == ScaleType::f32) return load<float>(address);
  if (type == ScaleType::bf16) return from_bf16(load<uint16_t>(address));
  if (type == ScaleType::f16) return from_f16(load<uint16_t>(address));
  const uint32_t exponent = load<uint8_t>(address);
  return std::bit_cast<float>(exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23);
}

// The four codes of a column in one quad of a slice, a byte each.
inline uint32_t load_quad(const GroupFormat& format, const std::byte* slice, int quad, int column) {
  const auto part = [&](const Plane& plane) {
    const auto word = load<uint32_t>(slice + (plane.line_offset(quad) + column * kQuad));
    return (word >> plane.shift(quad) & plane.mask()) << plane.first_bit;
  };
  return part(format.low_plane()) | (format.high_plane().width > 0 ? part(format.high_plane()) : 0);
}

inline int load_sub_scale(const GroupFormat& format, const std::byte* slice, int sub, int column) {
  const int value = load_integer(slice + format.sub_scales_offset(sub) + column, Type::s8);
  return format.shares_sub_bytes ? value & 15 : value;
}

inline int load_sub_offset(const GroupFormat& format, const std::byte* slice, int sub, int column) {
  const int value = load<uint8_t>(slice + format.sub_offsets_offset(sub) + column);
  return format.shares_sub_bytes ? value >> 4 : value;
}

// `from` is the span's place in a panel. Fields that the format lacks are left as they are.
inline void read_scales(const GroupFormat& format, const std::byte* from, int column, Span& span) {
  const int size = format.scale_size(), place = column * size;
  std::memcpy(span.scale, from + format.scales_offset() + place, size);
  if (format.has_offsets) std::memcpy(span.offset, from + format.offsets_offset() + place, size);
  span.zero_point = format.has_zero_points
                        ? load<uint8_t>(from + format.zero_points_offset() + column)
                        : format.zero_point;
}

// Those, and all that the slices hold.
inline void read_span(const GroupFormat& format, const std::byte* from, int column, Span& span) {
  const int subs = format.sub_blocks_per_slice();
  const std::byte* slice = from;
  for (int i = 0; i < format.slices(); ++i, slice += format.slice_bytes()) {
    for (int k = 0; k < format.slice_depth(); k += kQuad) {
      store(&span.codes[i * format.slice_depth() + k], load_quad(format, slice, k / kQuad, column));
    }
    for (int sub = 0; sub < subs; ++sub) {
      span.sub_scales[i * subs + sub] = load_sub_scale(format, slice, sub, column);
      if (!format.has_offsets) continue;
      span.sub_offsets[i * subs + sub] = load_sub_offset(format, slice, sub, column);
    }
  }
  read_scales(format, from, column, span);
}

inline void write_plane(const Plane& plane, const uint8_t* codes, int depth, std::byte* column) {
  const uint64_t mask = plane.mask() * uint64_t{0x100000001};
  for (int line = 0; line < depth * plane.width / 32; ++line) {
    uint64_t pairs = 0;  // the even quads below, and the odd ones above
    if (plane.width == 8) pairs = load<uint32_t>(std::exchange(codes, codes + kQuad));
    for (int shift = 0; shift + plane.width < 8; shift += 2 * plane.width, codes += sizeof pairs) {
      pairs |= (load<uint64_t>(codes) >> plane.first_bit & mask) << shift;
    }
    const auto word = static_cast<uint32_t>(pairs | pairs >> 32 << plane.width);
    store(column + (plane.offset + line * kLineBytes), word);
  }
}

inline void write_span(const GroupFormat& format, const Span& span, int column, std::byte* to) {
  const int subs = format.sub_blocks_per_slice(), depth = format.slice_depth();
  const int quad_place = column * kQuad;
  std::byte* slice = to;
  const uint8_t* codes = span.codes;
  for (int i = 0; i < format.slices(); ++i, slice += format.slice_bytes(), codes += depth) {
    write_plane(format.low_plane(), codes, depth, slice + quad_place);
    write_plane(format.high_plane(), codes, depth, slice + quad_place);
    for (int sub = 0; sub < subs; ++sub) {
      const uint8_t s = span.sub_scales[i * subs + sub];
      store(slice + format.sub_scales_offset(sub) + column, s);
      if (!format.has_offsets) continue;
      const uint8_t t = span.sub_offsets[i * subs + sub];
      store<uint8_t>(slice + format.sub_offsets_offset(sub) + column,
                     format.shares_sub_bytes ? s | t << 4 : t);
    }
  }
  const int size = format.scale_size(), place = column * size;
  std::memcpy(to + format.scales_offset() + place, span.scale, size);
  if (format.has_offsets) std::memcpy(to + format.offsets_offset() + place, span.offset, size);
  if (format.has_zero_points) store(to + format.zero_points_offset() + column, span.zero_point);
}

}  // namespace gemm8::detail
