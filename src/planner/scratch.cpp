#include "src/planner/scratch.hpp"

#include "src/kernels/tiles.hpp"

namespace gemm8::detail {
namespace {

int64_t a_block_row_bytes(const Schedule& schedule) {
  const int64_t k = schedule.blocks.k;
  switch (schedule.method) {
    case Method::pass:
      return 0;
    case Method::sign_flip:
      return ceil_div(k, kSlabDepth) * int64_t{sizeof(FlipRecord)};
    case Method::sign_table:
      return ceil_div(k, kSlabDepth) * int64_t{sizeof(TableRecord)};
    case Method::depthwise:
      return tap_row_bytes(k);
    case Method::unpacked:
      return padded_row_bytes(2 * k);
    default:
      return schedule.reads_a_in_place ? 0 : padded_row_bytes(k);
  }
}

}  // namespace

ScratchLayout make_scratch_layout(const Problem& problem, const Schedule& schedule) {
  const Blocks& blocks = schedule.blocks;
  const bool has_product = schedule.method != Method::pass;
  const bool is_depthwise = schedule.method == Method::depthwise;
  const bool is_unpacked = schedule.method == Method::unpacked;
  const bool packs_b = has_product && problem.packed == nullptr && !is_unpacked;
  const bool has_chunks = problem.kind == Kind::product && !problem.has_plain_rows();
  const bool moves_floats = problem.quantizes_a() && !problem.operands[kA].has_contiguous_rows();
  const int64_t panels = ceil_div(blocks.n, kPanelColumns);
  const int64_t sums_stride = padded_row_bytes(round_up(blocks.n, kStripColumns) * 4);

  const int64_t wide_bytes = kStripColumns * (kWideDepth + blocks.chunk_rows * 16);

  int64_t end = 0;
  const auto take = [&](bool is_needed, int64_t bytes) {
    const int64_t start = end;
    if (is_needed) end += (bytes + 63) & -64;
    return start;
  };
  return {.kernel = take(true, kernel_scratch_bytes(schedule.method, blocks.m)),
          .row_arrays = take(has_product, kRowArrays * blocks.m * 4),
          .a_block = take(true, blocks.m * a_block_row_bytes(schedule)),
          .a_chunk = take(has_chunks, blocks.chunk_rows * padded_row_bytes(blocks.k)),
          .a_floats = take(moves_floats, blocks.chunk_rows * padded_row_bytes(blocks.k * 4)),
          .pad_pixel = take(is_depthwise, blocks.n),
          .b_block = take(packs_b, panels * panel_bytes(blocks.k)),
          .derived_b = take(true, panels * derived_panel_bytes(schedule.method, blocks.k)),
          .column_sums = take(packs_b || is_depthwise, 2 * panels * kLineBytes),
          .partial_sums = take(blocks.k < problem.k || is_unpacked, blocks.m * sums_stride),
          .staged = take(true, problem.staged.count() * blocks.m * sums_stride),
          .wide = take(problem.may_be_wide, wide_bytes),
          .bytes = end,
          .sums_stride = sums_stride};
}

}  // namespace gemm8::detail
