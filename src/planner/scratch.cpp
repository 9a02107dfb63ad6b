#include "src/planner/scratch.hpp"

#include "src/problem/sheet.hpp"

namespace gemm8::detail {
namespace {

int64_t a_block_row_bytes(const Shape& shape, const Schedule& schedule) {
  const KernelFamily& family = *schedule.family;
  const bool is_copied = family.reads_byte_rows() && !schedule.reads_a_in_place;
  return is_copied || family.a.pack != nullptr
             ? a_row_bytes(family, shape.groups, schedule.blocks.k)
             : 0;
}

}  // namespace

ScratchLayout make_scratch_layout(const Shape& shape, const Schedule& schedule) {
  const KernelFamily& family = *schedule.family;
  const Blocks& blocks = schedule.blocks;
  const int64_t chunk_rows = schedule.chunk_rows;
  const bool has_product = shape.kind != Kind::elementwise;
  const bool packs_b = !shape.is_packed() && !family.b.reads_plain_b;
  const bool derives_b = family.derives_b(shape) && !schedule.keeps_derived_b;
  const bool has_chunks = shape.kind == Kind::product && !shape.has_plain_rows() &&
                          (!family.a.reads_image || shape.may_be_wide);
  const bool moves_floats = shape.quantizes_a() && !shape.a_has_contiguous_rows;
  const int64_t panels = ceil_div(blocks.n, kPanelColumns);
  const int64_t sums_stride = padded_row_bytes(round_up(blocks.n, kStripColumns) * 4);
  const int64_t wide_bytes = kStripColumns * (kWideDepth + chunk_rows * 16);

  int64_t end = 0;
  const auto take = [&](bool is_needed, int64_t bytes) {
    const int64_t start = end;
    if (is_needed) end += (bytes + 63) & -64;
    return start;
  };
  return {.family = take(true, family.scratch_bytes ? family.scratch_bytes(shape, blocks) : 0),
          .row_arrays = take(has_product, kRowArrays * blocks.m * 4),
          .a_block = take(true, blocks.m * a_block_row_bytes(shape, schedule)),
          .a_chunk = take(has_chunks, chunk_rows * padded_row_bytes(blocks.k)),
          .a_floats = take(moves_floats, chunk_rows * padded_row_bytes(blocks.k * 4)),
          .sheet = take(true, shape.reads_sheet ? most_sheet_bytes(*shape.patches, blocks.m) : 0),
          .zero_point_terms = take(shape.has_zero_point_terms, blocks.m * sums_stride),
          .b_block = take(packs_b, panels * panel_bytes(blocks.k)),
          .derived_b = take(true, derives_b ? panels * family.b.panel_bytes(shape, blocks.k) : 0),
          .column_sums = take(packs_b, 2 * panels * kLineBytes),
          .partial_sums = take(blocks.k < shape.k || family.leaves_sums, blocks.m * sums_stride),
          .staged = take(true, shape.staged_count * blocks.m * sums_stride),
          .wide = take(shape.may_be_wide, wide_bytes),
          .bytes = end,
          .sums_stride = sums_stride};
}

}  // namespace gemm8::detail
