#include "src/plan/scratch.hpp"

#include "jit/tiles.hpp"

namespace gemm8::detail {
namespace {

int64_t a_block_row_bytes(const Problem& problem, const Schedule& schedule) {
  const int64_t k = schedule.blocks.k;
  switch (schedule.method) {
    case Method::pass:
      return 0;
    case Method::sign_flip:
      return ceil_div(k, kSlabDepth) * int64_t{sizeof(FlipRecord)};
    case Method::sign_table:
      return ceil_div(k, kSlabDepth) * int64_t{sizeof(TableRecord)};
    case Method::depthwise:
      return k * int64_t{sizeof(void*)};
    default:
      return reads_a_in_place(problem, schedule) ? 0 : padded_row_bytes(k);
  }
}

}  // namespace

bool has_plain_rows(const Problem& problem) {
  return !problem.patches && !problem.quantizes_a() && problem.operands[kA].has_contiguous_rows();
}

bool reads_a_in_place(const Problem& problem, const Schedule& schedule) {
  const Method method = schedule.method;
  if (method != Method::vnni && method != Method::amx && method != Method::portable) return false;
  const Type type = problem.operands[kA].type;
  return has_plain_rows(problem) &&
         kernel_a_type(method, type, problem.operands[kB].type) == type &&
         problem.k % tile_shape(schedule.isa, method, 1).depth_step == 0;
}

bool may_be_wide(const Problem& problem) {
  constexpr int64_t kAlwaysNarrowDepth = INT32_MAX / (255 * 255);
  const Operands& operands = problem.operands;
  return problem.k > kAlwaysNarrowDepth || problem.accumulates || operands[kAZeroPoint] ||
         operands[kBZeroPoint] || operands[kOffset];
}

ScratchLayout make_scratch_layout(const Problem& problem, const Schedule& schedule) {
  const Blocks& blocks = schedule.blocks;
  const bool has_product = schedule.method != Method::pass;
  const bool is_depthwise = schedule.method == Method::depthwise;
  const bool packs_b = has_product && problem.packed == nullptr;
  const bool has_chunks = problem.kind == Kind::product && !has_plain_rows(problem);
  const bool moves_floats = problem.quantizes_a() && !problem.operands[kA].has_contiguous_rows();
  const int64_t panels = ceil_div(blocks.n, kPanelColumns);
  const int64_t sums_stride = padded_row_bytes(blocks.n * 4);
  int staged = 0;
  for (int slot = 0; slot < problem.operands.size(); ++slot) staged += is_staged(problem, slot);
  const int64_t wide_bytes = kStripColumns * (kWideDepth + blocks.chunk_rows * 16);

  int64_t end = 0;
  const auto take = [&](bool is_needed, int64_t bytes) {
    const int64_t start = end;
    if (is_needed) end += (bytes + 63) & -64;
    return start;
  };
  return {.kernel = take(true, kernel_scratch_bytes(schedule.method, blocks.m)),
          .row_arrays = take(has_product, kRowArrays * blocks.m * 4),
          .a_block = take(true, blocks.m * a_block_row_bytes(problem, schedule)),
          .a_chunk = take(has_chunks, blocks.chunk_rows * padded_row_bytes(blocks.k)),
          .a_floats = take(moves_floats, blocks.chunk_rows * padded_row_bytes(blocks.k * 4)),
          .pad_pixel = take(is_depthwise, blocks.n),
          .b_block = take(packs_b, panels * panel_bytes(blocks.k)),
          .tap_weights = take(is_depthwise, panels * blocks.k * kLineBytes),
          .column_sums = take(packs_b || is_depthwise, 2 * panels * kLineBytes),
          .partial_sums = take(blocks.k < problem.k, blocks.m * sums_stride),
          .staged = take(true, staged * blocks.m * sums_stride),
          .wide = take(may_be_wide(problem), wide_bytes),
          .bytes = end,
          .sums_stride = sums_stride};
}

}  // namespace gemm8::detail
