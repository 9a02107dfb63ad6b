#include "src/planner/schedule.hpp"

#include <limits>
#include <numeric>

#include "src/planner/choice.hpp"
#include "src/problem/sheet.hpp"

namespace gemm8::detail {
namespace {

Blocks choose_blocks(const Shape& shape, const Schedule& schedule, Machine machine) {
  machine.isa = schedule.isa;
  Blocks wanted = schedule.family->blocks(shape, machine);
  assert(wanted.k == shape.k || wanted.k % kPanelDepthStep == 0);
  if (shape.staged_count > 0) {
    const int64_t bytes =
        wanted.k < shape.k ? tuning::kL2BytesPerSummedColumn : tuning::kL2BytesPerStagedColumn;
    wanted.n = std::min(wanted.n, machine.l2_bytes / bytes);
  }
  const int64_t room = machine.l2_bytes / tuning::kL2ShareOfA;
  if (shape.has_zero_point_terms) {
    wanted.n = std::min(wanted.n, machine.l2_bytes / tuning::kL2BytesPerStagedColumn);
    const int64_t columns = round_up(std::clamp<int64_t>(wanted.n, 1, shape.n), kStripColumns);
    wanted.m = std::min(wanted.m, room / (columns * size_of(Type::s32)));
  }
  while (shape.reads_sheet && wanted.m / 2 >= shape.patches->horizontal.output &&
         most_sheet_bytes(*shape.patches, wanted.m) > room) {
    wanted.m /= 2;
  }
  return {.m = std::min(shape.m, fit(wanted.m, schedule.row_step, wanted.m)),
          .n = std::min(shape.n, fit(wanted.n, kStripColumns, wanted.n)),
          .k = wanted.k};
}

int64_t choose_chunk_rows(const Blocks& blocks, const Machine& machine) {
  const int64_t row_bytes = std::max<int64_t>(blocks.k, kPanelDepthStep);
  return std::clamp(machine.l1_bytes / tuning::kL1ShareOfChunk / row_bytes, tuning::kLeastChunkRows,
                    tuning::kMostChunkRows);
}

// Minimizes the time of the busiest task. Besides its products, a region pays for laying out its
// rows of A and for reading its columns of B.
Partition choose_partition(const Shape& shape, int64_t row_step, int threads) {
  const int64_t m = shape.m, count = shape.count;
  const double column_cost = shape.kind == Kind::elementwise ? 0
                             : shape.is_packed()             ? tuning::kPackedColumnCost
                                                             : tuning::kPlainColumnCost;
  const int64_t row_tiles = ceil_div(m, row_step);
  const int64_t strips = ceil_div(shape.n, kStripColumns);

  Partition best;
  double best_cost = std::numeric_limits<double>::infinity();
  const int even_parts = threads / static_cast<int>(std::gcd<int64_t>(count, threads));
  // A batch that does not divide among the threads is evened out by cutting its members finer.
  const int finer = count == 1 ? 1 : 8;
  for (const int parts : {1, static_cast<int>(threads / count), even_parts, finer / 2, finer}) {
    for (int row_parts = 1; row_parts <= std::min<int64_t>(parts, row_tiles); ++row_parts) {
      const auto column_parts = static_cast<int>(std::min<int64_t>(parts / row_parts, strips));
      const auto rows = static_cast<double>(std::min(m, ceil_div(row_tiles, row_parts) * row_step));
      const auto columns =
          static_cast<double>(std::min(shape.n, ceil_div(strips, column_parts) * kStripColumns));
      const int64_t regions = count * row_parts * column_parts;
      const double cost = static_cast<double>(ceil_div(regions, threads)) *
                          (rows * columns + rows * tuning::kRowCost + columns * column_cost);
      if (cost < best_cost) {
        best_cost = cost;
        best = {static_cast<int>(std::min<int64_t>(threads, regions)), row_parts, column_parts};
      }
    }
  }
  return best;
}

// Where part `part` of `parts` starts.
int64_t part_start(int64_t total, int64_t step, int parts, int part) {
  return std::min(total, ceil_div(total, step) * part / parts * step);
}

}  // namespace

int useful_threads(double nanoseconds, int most) {
  return static_cast<int>(
      std::clamp<double>(nanoseconds / tuning::kLeastNanosecondsPerThread, 1, most));
}

Schedule make_schedule(const Shape& shape, const Machine& machine) {
  assert(shape.m > 0 && shape.n > 0 && shape.count > 0);
  const Choice choice = choose_family(shape, machine);
  const KernelFamily& family = *choice.family;
  const TileShape tile = family.tile(shape, choice.isa, shape.m);
  assert(tile.rows <= kMaxTileRows && kStripColumns % tile.columns == 0);
  Schedule schedule{.family = &family,
                    .isa = choice.isa,
                    .pass_isa = isa_for(elementwise_family(), machine.isa).value_or(Isa::portable),
                    .row_step = tile.row_step,
                    .depth_step = tile.depth_step};
  schedule.reads_a_in_place = family.reads_byte_rows() && shape.has_plain_rows() &&
                              family.a_shift(shape) == 0 &&
                              (tile.stops_at_k || shape.k % tile.depth_step == 0);
  schedule.blocks = choose_blocks(shape, schedule, machine);
  schedule.keeps_derived_b = family.keeps_derived_b(shape) && schedule.blocks.k == shape.k;
  schedule.chunk_rows = std::min(shape.m, choose_chunk_rows(schedule.blocks, machine));
  if (machine.threads == 1) return schedule;
  const double nanoseconds = estimate_nanoseconds(shape, choice);
  const int threads = useful_threads(nanoseconds, machine.threads);
  if (threads == 1) return schedule;

  Partition& partition = schedule.partition;
  partition = choose_partition(shape, schedule.row_step, threads);
  partition.shares_blocks = shape.count == 1 && partition.tasks > 1 &&
                            nanoseconds / threads >= tuning::kLeastNanosecondsToShare;
  // Only where A's layout outlasts a block, and no stream along a row is cut short.
  const bool streams_rows_of_b = family.b.reads_plain_b && shape.b_layout == BLayout::by_rows;
  partition.has_narrow_blocks = partition.shares_blocks && shape.kind == Kind::product &&
                                !family.a.reads_image && !streams_rows_of_b &&
                                schedule.blocks.k == shape.k;
  return schedule;
}

Region region_of(const Schedule& schedule, int64_t m, int64_t n, int part) {
  const Partition& partition = schedule.partition;
  if (partition.parts() == 1) return {0, m, 0, n};
  const int i = part / partition.column_parts;
  const int j = part % partition.column_parts;
  const int64_t row = part_start(m, schedule.row_step, partition.row_parts, i);
  const int64_t column = part_start(n, kStripColumns, partition.column_parts, j);
  return {row, part_start(m, schedule.row_step, partition.row_parts, i + 1) - row, column,
          part_start(n, kStripColumns, partition.column_parts, j + 1) - column};
}

}  // namespace gemm8::detail
