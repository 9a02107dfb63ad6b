// Making grouped weights from a plain matrix, and taking any grouped weights apart.
#pragma once

#include <span>

#include "src/weights/pack.hpp"
#include "src/weights/unpack.hpp"

namespace gemm8::detail {

constexpr bool is_plain_width(int64_t bits) { return bits == 2 || bits == 4 || bits == 8; }

// Of the scales of a plain grouping.
constexpr Type type_of(ScaleType type) {
  return type == ScaleType::f32 ? Type::f32 : type == ScaleType::bf16 ? Type::bf16 : Type::f16;
}

// The group is a multiple of least_span(bits), and the scales are of a float type.
Grouping plain_grouping(int64_t k_group, int bits, Type scale_type, bool has_zero_points,
                        bool is_signed);

// Fills new weights of the source's shape, which has a Grouping.
void pack_grouped(const PackSource& source, const gemm8_packed& packed);

void unpack_grouped(const gemm8_packed& packed, const UnpackTarget& target);

// Any of the three may be empty.
struct GroupsTarget {
  UnpackTarget scales, zero_points;
  int32_t* row_groups;
};
// For a plain grouping.
void unpack_groups(const gemm8_packed& packed, const GroupsTarget& target);

// Fills the panels of `to`, which is new and has a column for each of `columns`.
void select_grouped(const gemm8_packed& from, std::span<const int32_t> columns,
                    const gemm8_packed& to);

}  // namespace gemm8::detail
