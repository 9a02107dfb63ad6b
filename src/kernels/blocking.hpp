// What the families share in sizing their blocks and counting their costs.
#pragma once

#include "src/kernels/family.hpp"
#include "src/kernels/tuning.hpp"

namespace gemm8::detail {

// Rows of bytes, with strides that keep neighbours out of each other's cache sets.
constexpr int64_t padded_row_bytes(int64_t bytes) { return round_up(bytes, 64) | 64; }

// Of a row of A that is laid out for a family's kernels.
inline int64_t a_row_bytes(const KernelFamily& family, const GroupFormat& groups, int64_t depth) {
  if (family.a.pack == nullptr) return padded_row_bytes(depth);
  if (family.a.row_bytes != nullptr) return family.a.row_bytes(depth);
  return padded_row_bytes(family.a.offset(groups, 1, round_up(depth, groups.span())));
}

// The multiple of `step` nearest below `wanted`, but at least one step and at most `most`.
constexpr int64_t fit(int64_t wanted, int64_t step, int64_t most) {
  return std::max(step, round_down(std::min(wanted, most), step));
}

// The size, a multiple of `step` and at most `limit`, that cuts `total` into the most even blocks.
constexpr int64_t even_block(int64_t total, int64_t limit, int64_t step) {
  return total <= limit ? total : round_up(ceil_div(total, ceil_div(total, limit)), step);
}

// A block of K near `wanted`.
constexpr int64_t depth_block(int64_t k, int64_t wanted) {
  return even_block(k, fit(wanted, kPanelDepthStep, tuning::kMostBlockDepth), kPanelDepthStep);
}

// For a kernel that reads panels of B. The block of A stays in L2 while strips of B pass.
Blocks panel_blocks(const Shape& shape, const Machine& machine);

// A block of `rows`, or a taller one if each block packs B again.
inline int64_t rows_beside_b(const Shape& shape, int64_t rows) {
  return std::min(shape.is_packed() ? rows : rows * tuning::kPlainBHeightFactor,
                  tuning::kMostBlockRows);
}

// Whether B has a next strip, which is unlikely to be in a near cache.
inline bool has_far_b(const Shape& shape) {
  return shape.is_packed() && shape.n > kStripColumns &&
         shape.weights() > tuning::kBytesWorthPrefetching;
}

// The time to copy a convolution's input into bands. A group's few channels bring a whole cache
// line with them.
inline double band_nanoseconds(const Shape& shape) {
  const Patches& patches = *shape.patches;
  const int64_t bytes = std::max<int64_t>(patches.channels, shape.count > 1 ? kLineBytes : 0);
  return static_cast<double>(shape.m * patches.vertical.stride * patches.horizontal.stride) *
         static_cast<double>(bytes) / tuning::kBytesCopied;
}

// The time to gather a convolution's patches.
inline double gathering_nanoseconds(const Shape& shape) {
  if (!shape.patches) return 0;
  // A patch comes in a piece for each of its rows, or where it meets padding, for each tap.
  const Window& across = shape.patches->horizontal;
  const int64_t at_edges = std::min(2 * ceil_div(across.pad, across.stride), across.output);
  const auto pieces = static_cast<double>(shape.patches->vertical.taps *
                                          (across.output + at_edges * (across.taps - 1))) /
                      static_cast<double>(across.output);
  const double patch =
      static_cast<double>(shape.k) / tuning::kBytesGathered + pieces / tuning::kPiecesGathered;
  return static_cast<double>(shape.m) * patch;
}

// That, and the time to pack a plain B.
inline double preparing_nanoseconds(const Shape& shape) {
  return gathering_nanoseconds(shape) +
         (shape.is_packed() ? 0 : shape.weights() / tuning::kWeightsPacked);
}

// The products that a kernel does when it rounds n and k up.
inline double padded_products(const Shape& shape, int64_t column_step, int64_t depth_step) {
  return static_cast<double>(shape.m) * static_cast<double>(round_up(shape.n, column_step)) *
         static_cast<double>(round_up(shape.k, depth_step));
}

}  // namespace gemm8::detail
