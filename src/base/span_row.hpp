// A row of A as the kernels for groups read it: link after link.
//
// A link has slices of s8 values, each followed by its 32-bit terms, and then an f32 scale and a
// 32-bit term of the whole link. A term is the sum of its values if B's z is 0, and else -z times
// that sum. For kernels that sum in 16 bits, the terms of a slice are then two s16: z times the sum
// of the first two values of each quad, and the same of the last two. They take the halves of a
// byte apart, so there z is z / 16.
//
// Where terms are only multiplied by offsets, each even one of a link has the next in its high
// half.
//
// A zero point of A needs the sums of B's weights. A kernel gets them by multiplying a row of ones,
// which are zeros past the end of K. So each link is then followed by such a link, which has the
// zero point (s32) in the place of its scale.
#pragma once

#include <cstring>

#include "src/base/group_format.hpp"

namespace gemm8::detail {

struct SpanRow {
  GroupFormat format;
  bool sums_in_words = false;

  constexpr int slice_depth() const { return std::min(format.link(), kMostSliceDepth); }
  constexpr int slices() const { return std::max(format.link() / kMostSliceDepth, 1); }
  constexpr bool splits_bytes() const { return sums_in_words && format.most_value() > 127; }

  constexpr int term_depth() const {
    return format.sub_block != 0 ? std::min<int>(format.sub_block, slice_depth()) : slice_depth();
  }
  constexpr bool has_word_terms() const { return sums_in_words && format.zero_point != 0; }
  constexpr int terms_per_slice() const {
    if (format.sub_block != 0) return term_depth() < slice_depth() ? 2 : 1;
    return has_word_terms() ? 1 : 0;
  }
  constexpr int term_factor() const { return format.zero_point == 0 ? 1 : -format.zero_point; }
  constexpr int word_factor() const { return format.zero_point / (splits_bytes() ? 16 : 1); }

  // Within a slice.
  constexpr int term_offset(int index) const { return slice_depth() + 4 * index; }
  constexpr int slice_bytes() const { return term_offset(terms_per_slice()); }

  // Within a link.
  constexpr int value_offset(int k) const {
    return k / kMostSliceDepth * slice_bytes() + k % kMostSliceDepth;
  }
  constexpr int terms() const { return slices() * terms_per_slice(); }
  constexpr int offset_of_term(int index) const {
    return terms_per_slice() == 2 ? index / 2 * slice_bytes() + term_offset(index % 2)
                                  : index * slice_bytes() + term_offset(0);
  }
  constexpr bool pairs_terms() const { return format.has_offsets && terms() > 1; }
  constexpr int scale_offset() const { return slices() * slice_bytes(); }
  constexpr int link_term_offset() const { return scale_offset() + 4; }
  constexpr int ones_offset() const { return link_term_offset() + 4; }
  constexpr int zero_point_offset() const { return ones_offset() + scale_offset(); }
  constexpr int link_bytes() const { return ones_offset() * (format.a_has_zero_points ? 2 : 1); }

  // The last step in writing a link.
  void pair_terms(std::byte* link) const {
    for (int index = 0; pairs_terms() && index < terms(); index += 2) {
      std::memcpy(link + offset_of_term(index) + 2, link + offset_of_term(index + 1), 2);
    }
  }

  // `k` begins a link.
  constexpr int64_t bytes_before(int64_t k) const {
    return (k >> format.link_shift) * link_bytes();
  }
};

}  // namespace gemm8::detail
