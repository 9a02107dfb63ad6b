// How a shape is cut up among threads and into blocks. It is a pure function of the shape and the
// machine, and runs nothing.
#pragma once

#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

// Each member of a batch is cut into row_parts x column_parts regions, and each task takes an equal
// run of all the regions. K is never split between tasks.
struct Partition {
  int tasks = 1;
  int row_parts = 1;
  int column_parts = 1;
  bool shares_blocks = false;      // each task has one region, and when done helps with the others
  bool has_narrow_blocks = false;  // so that there are enough to share

  int parts() const { return row_parts * column_parts; }
  // Where a task's run begins, among the regions of all `count` members.
  int64_t first_region(int64_t count, int64_t task) const {
    return tasks == 1 ? count * parts() * task : count * parts() * task / tasks;
  }
};

struct Schedule {
  const KernelFamily* family;
  Isa isa;           // of the family's kernels
  Isa pass_isa;      // of the elementwise kernels and the packers around them
  int64_t row_step;  // regions and blocks start at multiples of this, and of kStripColumns
  int depth_step;
  bool reads_a_in_place;
  bool keeps_derived_b;
  Blocks blocks;
  int64_t chunk_rows;  // of A, on their way to the kernel's layout
  Partition partition;
};

// None of m, n and count is 0.
Schedule make_schedule(const Shape& shape, const Machine& machine);

// How many threads pay for waking them.
int useful_threads(double nanoseconds, int most);

Region region_of(const Schedule& schedule, int64_t m, int64_t n, int part);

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
