// How a problem is cut up. A pure function of the problem and the machine; it runs nothing.
#pragma once

#include "src/host/execution.hpp"
#include "src/kernels/tiles.hpp"
#include "src/problem/problem.hpp"

namespace gemm8::detail {

// The most that one thread works on at a time. Scratch is sized by these alone.
struct Blocks {
  int64_t m, n, k;
  int64_t chunk_rows;  // of A, on their way to the kernel's layout
};

struct Region {
  int64_t row, rows;
  int64_t column, columns;
};

// Each member of a batch is cut into row_parts x column_parts regions, and each task takes an equal
// run of all the regions. K is never split between tasks.
struct Partition {
  int tasks = 1;
  int row_parts = 1;
  int column_parts = 1;
  bool shares_blocks = false;      // each task has one region, and when done helps with the others
  bool has_narrow_blocks = false;  // so that there are enough to share

  int parts() const { return row_parts * column_parts; }
};

struct Schedule {
  Isa isa;  // of the kernels
  Method method;
  int tile_rows;  // regions and blocks start at multiples of this, and of kStripColumns
  int depth_step;
  bool reads_a_in_place;
  Blocks blocks;
  Partition partition;
};

// Beyond this many rows the method and the tile no longer change, and blocks only grow.
constexpr int64_t kLastSpecialRowCount = 64;

// For `count` members of `m` rows. None of m, n and count is 0.
Schedule make_schedule(const Problem& problem, int64_t m, int64_t count, const Machine& machine);

// Roughly, for one thread.
double estimate_nanoseconds(const Problem& problem, int64_t m, int64_t count, Isa isa);
// How many threads pay for waking them.
int useful_threads(double nanoseconds, int most);

Region region_of(const Schedule& schedule, int64_t m, int64_t n, int part);

// The size, a multiple of `step` and at most `limit`, that cuts `total` into the most even blocks.
constexpr int64_t even_block(int64_t total, int64_t limit, int64_t step) {
  return total <= limit ? total : round_up(ceil_div(total, ceil_div(total, limit)), step);
}

// Of the blocks of a region with `columns` columns.
constexpr int64_t block_width(const Schedule& schedule, int64_t columns) {
  constexpr int64_t kSharedBlocks = 16;
  const int64_t most =
      schedule.partition.has_narrow_blocks
          ? std::min(schedule.blocks.n, round_up(ceil_div(columns, kSharedBlocks), kStripColumns))
          : schedule.blocks.n;
  return even_block(columns, most, kStripColumns);
}

}  // namespace gemm8::detail
