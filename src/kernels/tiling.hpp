// The kernels that together cover a block. One kernel handles tiles of one size, so the rows and
// columns that are left over at the edges need others.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail {

struct Kernel {
  KernelFn entry = nullptr;
  KernelKey key;
};

struct Tiling {
  // The kernels for tiles of one height. One that the problem has no need of is null.
  struct Band {
    const Kernel* whole = nullptr;
    const Kernel* tail = nullptr;  // for the last columns
    int columns = 0;               // of a whole tile, a power of two
  };
  int rows = 1;  // of a whole tile
  bool reads_b = false;
  Band full_height;
  Band last_rows;

  // Calls visit(kernel, first_row, end_row, first_column, end_column) for each piece of a block.
  template <class Visit>
  void for_each_call(int64_t block_rows, int64_t block_columns, Visit&& visit) const {
    const int64_t split = rows == 1 ? block_rows : round_down(block_rows, rows);
    // With few rows the time goes into fetching B, so the last rows follow while a strip is at
    // hand.
    const bool goes_by_strips = reads_b && split > 0 && split < block_rows && split <= 8 * rows;
    const int64_t step = goes_by_strips ? kStripColumns : block_columns;
    for (int64_t first = 0; first < block_columns; first += step) {
      const int64_t end = std::min(first + step, block_columns);
      const auto cover = [&](const Band& band, int64_t first_row, int64_t end_row) {
        if (first_row == end_row) return;
        const int64_t tail = end & -int64_t{band.columns};
        if (first < tail) visit(*band.whole, first_row, end_row, first, tail);
        if (tail < end) visit(*band.tail, first_row, end_row, tail, end);
      };
      cover(full_height, 0, split);
      cover(last_rows, split, block_rows);
    }
  }

  void run(KernelArgs& args, int64_t block_rows, int64_t block_columns) const;
};

inline void call_kernel(const Kernel& kernel, KernelArgs& args, int64_t first_row, int64_t end_row,
                        int64_t first_column, int64_t end_column) {
  args.key = &kernel.key;
  args.row_begin = first_row;
  args.row_end = end_row;
  args.column_begin = first_column;
  args.column_end = end_column;
  kernel.entry(&args);
}

inline void Tiling::run(KernelArgs& args, int64_t block_rows, int64_t block_columns) const {
  for_each_call(block_rows, block_columns,
                [&](const Kernel& kernel, auto... piece) { call_kernel(kernel, args, piece...); });
}

}  // namespace gemm8::detail
