#include "src/planner/schedule.hpp"

#include <limits>
#include <numeric>

#include "src/epilogue/steps.hpp"
#include "src/kernels/tiles.hpp"

namespace gemm8::detail {
namespace {

// From here on, deriving their form of B pays. Measured on a core with four vector pipes.
constexpr int64_t kLeastMirrorRows = 16;
constexpr int64_t kLeastTableRows = 24;
// A tile multiply takes as long for one row as for 16.
constexpr int64_t kLeastAmxRows = 8;
// Up to here a plain B is read in long rows, since that is most of the work.
constexpr int64_t kFewRows = 32;
static_assert(kFewRows < kLastSpecialRowCount);

constexpr double kLeastNanosecondsPerThread = 3000;
// Below this, helping another thread costs more in cache misses than it saves.
constexpr double kLeastNanosecondsToShare = 50000;

// The mirrored step takes an eighth longer than the table's on Zen 3, and by instruction count a
// third longer with three vector pipes; a quarter lies between. But it needs no records of A, each
// of which costs about as much as a dozen columns.
Method choose_avx2_method(int64_t m, int64_t n, int64_t k) {
  const int64_t columns = round_up(n, row_of(Isa::avx2).lanes);
  const int64_t table = columns * round_up(k, kSlabDepthStep) + 12 * round_up(k, kSlabDepth);
  const int64_t mirror = columns * round_up(k, kQuad) / 4 * 5;
  if (m >= kLeastMirrorRows && mirror < table) return Method::sign_mirror;
  return m >= kLeastTableRows ? Method::sign_table : Method::sign_flip;
}

Method choose_method(const Problem& problem, int64_t m, Isa isa) {
  if (problem.kind == Kind::elementwise) return Method::pass;
  if (problem.kind == Kind::depthwise) return Method::depthwise;
  if (isa == Isa::portable) return Method::portable;
  if (m <= kMostUnpackedRows && problem.b_has_a_unit_stride()) return Method::unpacked;
  if (isa == Isa::avx2) return choose_avx2_method(m, problem.n, problem.k);
  return isa == Isa::amx && m >= kLeastAmxRows ? Method::amx : Method::vnni;
}

// An activation has better use for a pass's registers than further rows.
TileShape choose_tile(const Problem& problem, int64_t m, const Schedule& schedule) {
  const auto is_long = [](const Step& step) { return temporaries_of(step) > 2; };
  const bool is_one_row =
      schedule.method == Method::pass && std::ranges::any_of(problem.program.steps(), is_long);
  return tile_shape(schedule.isa, schedule.method, is_one_row ? 1 : m);
}

bool reads_a_in_place(const Problem& problem, const Schedule& schedule) {
  const Method method = schedule.method;
  if (method != Method::sign_mirror && method != Method::vnni && method != Method::amx &&
      method != Method::portable) {
    return false;
  }
  const Type type = problem.operands[kA].type;
  return problem.has_plain_rows() &&
         kernel_a_type(method, type, problem.operands[kB].type) == type &&
         problem.k % schedule.depth_step == 0;
}

int64_t fit(int64_t wanted, int64_t step, int64_t most) {
  return std::max(step, round_down(std::min(wanted, most), step));
}

// A's rows of s16 stay in L1 while columns of B pass, and the sums while rows of B do.
Blocks choose_unpacked_blocks(const Problem& problem, int64_t m, const Machine& machine) {
  const int64_t room = machine.l1_bytes / 2 / m;
  return {.m = m,
          .n = std::min(problem.n, fit(room / 4, kStripColumns, 8192)),
          .k = even_block(problem.k, fit(room / 2, kPanelDepthStep, 8192), kPanelDepthStep),
          .chunk_rows = m};
}

Blocks choose_blocks(const Problem& problem, int64_t m, const Schedule& schedule,
                     const Machine& machine) {
  if (schedule.method == Method::unpacked) return choose_unpacked_blocks(problem, m, machine);
  const int64_t l2 = machine.l2_bytes;
  const Method method = schedule.method;
  const bool packs_b = problem.packed == nullptr;

  // A strip of B takes a quarter of L2 at most. With slabs it is read only once, and may be longer.
  int64_t depth = l2 / (16 * int64_t{row_of(schedule.isa).lanes});
  const bool reads_long_rows =
      packs_b && m <= kFewRows && problem.operands[kB].has_contiguous_rows();
  if (reads_long_rows) depth = 16 * m;
  if (method == Method::depthwise) depth = 0;
  const int64_t k = even_block(problem.k, fit(depth, kPanelDepthStep, 8192), kPanelDepthStep);
  const int64_t row_bytes = std::max<int64_t>(k, kPanelDepthStep);

  int64_t columns = GEMM8_MAX_DIMENSION + int64_t{kStripColumns};
  if (method == Method::depthwise) {
    columns = l2 / 512;
  } else if (method == Method::sign_mirror) {
    columns = l2 / 8 / row_bytes;  // its form of B is twice as large, and read for each tile
  } else if (reads_long_rows) {
    columns = l2 / 4 / (row_bytes + 4 * m);  // of B and of the partial sums
  } else if (k < problem.k) {
    columns = l2 / 1024;  // A is laid out anew for each block of columns
  } else if (packs_b && method != Method::pass) {
    columns = l2 / 4 / row_bytes;
  }
  if (problem.staged != Slots()) columns = std::min(columns, k < problem.k ? l2 / 1024 : l2 / 4096);
  const int64_t n =
      std::min(problem.n, std::max<int64_t>(kStripColumns, round_down(columns, kStripColumns)));

  // With slabs, the strip of sums stays in L2 and A streams past. Otherwise A stays there, unless
  // each block of rows would pack B again.
  int64_t rows = has_slabs(method) ? l2 / 768 : l2 / 2 / row_bytes;
  if (packs_b) rows *= 4;
  if (method == Method::pass) rows = l2 / 16 / n;
  if (method == Method::depthwise) rows = machine.l1_bytes / 2 / std::min(n, 256L);
  return {.m = std::min(m, fit(rows, schedule.tile_rows, 1024)),
          .n = n,
          .k = k,
          .chunk_rows = std::min(m, std::clamp<int64_t>(machine.l1_bytes / 2 / row_bytes, 8, 64))};
}

// Minimizes the time of the busiest task. Besides its products, a region pays for laying out its
// rows of A and for reading its columns of B.
Partition choose_partition(const Problem& problem, int64_t m, int64_t count, int tile_rows,
                           int threads) {
  const bool has_product = problem.kind != Kind::elementwise;
  const double row_cost = 16;
  const double column_cost = !has_product ? 0 : problem.packed != nullptr ? 4 : 16;
  const int64_t row_tiles = ceil_div(m, tile_rows);
  const int64_t strips = ceil_div(problem.n, kStripColumns);

  Partition best;
  double best_cost = std::numeric_limits<double>::infinity();
  const int even_parts = threads / static_cast<int>(std::gcd<int64_t>(count, threads));
  // A batch that does not divide among the threads is evened out by cutting its members finer.
  const int finer = count == 1 ? 1 : 8;
  for (const int parts : {1, static_cast<int>(threads / count), even_parts, finer / 2, finer}) {
    for (int row_parts = 1; row_parts <= std::min<int64_t>(parts, row_tiles); ++row_parts) {
      const auto column_parts = static_cast<int>(std::min<int64_t>(parts / row_parts, strips));
      const auto rows =
          static_cast<double>(std::min(m, ceil_div(row_tiles, row_parts) * tile_rows));
      const auto columns =
          static_cast<double>(std::min(problem.n, ceil_div(strips, column_parts) * kStripColumns));
      const int64_t regions = count * row_parts * column_parts;
      const double cost = static_cast<double>(ceil_div(regions, threads)) *
                          (rows * columns + rows * row_cost + columns * column_cost);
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

double estimate_nanoseconds(const Problem& problem, int64_t m, int64_t count, Isa isa) {
  // However fast the multiplies, B arrives from L2 at about 64 bytes a nanosecond.
  const auto rows = static_cast<double>(m);
  const double rate = row_of(isa).products_per_nanosecond;
  const double per_weight =
      problem.kind == Kind::depthwise ? rows / 20 : std::max(rows / rate, 1.0 / 64);
  const double per_result = 0.1 + 0.04 * problem.program.step_count;
  return static_cast<double>(count) * static_cast<double>(problem.n) *
         (static_cast<double>(problem.k) * per_weight + rows * per_result);
}

int useful_threads(double nanoseconds, int most) {
  return static_cast<int>(std::clamp<double>(nanoseconds / kLeastNanosecondsPerThread, 1, most));
}

Schedule make_schedule(const Problem& problem, int64_t m, int64_t count, const Machine& machine) {
  // Generated products always take a step of K.
  const bool has_no_depth = problem.kind != Kind::elementwise && problem.k == 0;
  Schedule schedule{.isa = has_no_depth ? Isa::portable : machine.isa};
  schedule.method = choose_method(problem, m, schedule.isa);
  if (schedule.isa == Isa::amx && schedule.method != Method::amx)
    schedule.isa = row_of(Isa::amx).base;
  const TileShape tile = choose_tile(problem, m, schedule);
  schedule.tile_rows = tile.rows;
  schedule.depth_step = tile.depth_step;
  schedule.reads_a_in_place = reads_a_in_place(problem, schedule);
  schedule.blocks = choose_blocks(problem, m, schedule, machine);
  if (machine.threads == 1) return schedule;
  const double nanoseconds = estimate_nanoseconds(problem, m, count, machine.isa);
  const int threads = useful_threads(nanoseconds, machine.threads);
  if (threads == 1) return schedule;

  Partition& partition = schedule.partition;
  partition = choose_partition(problem, m, count, schedule.tile_rows, threads);
  partition.shares_blocks =
      count == 1 && partition.tasks > 1 && nanoseconds / threads >= kLeastNanosecondsToShare;
  // Only where A's layout outlasts a block, and no stream along a row is cut short.
  partition.has_narrow_blocks =
      partition.shares_blocks && problem.kind == Kind::product && schedule.blocks.k == problem.k;
  return schedule;
}

Region region_of(const Schedule& schedule, int64_t m, int64_t n, int part) {
  const Partition& partition = schedule.partition;
  if (partition.parts() == 1) return {0, m, 0, n};
  const int i = part / partition.column_parts;
  const int j = part % partition.column_parts;
  const int64_t row = part_start(m, schedule.tile_rows, partition.row_parts, i);
  const int64_t column = part_start(n, kStripColumns, partition.column_parts, j);
  return {row, part_start(m, schedule.tile_rows, partition.row_parts, i + 1) - row, column,
          part_start(n, kStripColumns, partition.column_parts, j + 1) - column};
}

}  // namespace gemm8::detail
