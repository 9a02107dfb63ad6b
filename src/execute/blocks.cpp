#include "src/execute/blocks.hpp"

#include <utility>

#include "src/base/transpose.hpp"
#include "src/execute/block_product.hpp"

namespace gemm8::detail {
namespace {

// Calls visit(block, has_new_rows) for each block that the queue gives, row by row of blocks.
template <class Visit>
void for_each_block(const Schedule& schedule, const Region& region, BlockQueue& queue,
                    Visit&& visit) {
  const int64_t height = even_block(region.rows, schedule.blocks.m, schedule.row_step);
  const int64_t width = block_width(schedule, region.columns);
  int64_t number = 0;
  int64_t taken = queue.take();
  for (int64_t i = 0; i < region.rows; i += height) {
    bool has_new_rows = true;
    for (int64_t j = 0; j < region.columns; j += width) {
      if (number++ != taken) continue;
      visit(Region{region.row + i, std::min(height, region.rows - i), region.column + j,
                   std::min(width, region.columns - j)},
            std::exchange(has_new_rows, false));
      taken = queue.take();
    }
  }
}

void run_pass(const Job& job, const Member& member, const Region& region, BlockQueue& queue,
              Scratch scratch) {
  for_each_block(job.schedule, region, queue,
                 [&](const Region& block, bool) { run_pass_block(job, member, block, scratch); });
}

void run_product(const Job& job, const Member& member, const Region& region, BlockQueue& queue,
                 Scratch scratch) {
  const int64_t k = job.shape.k;
  const View sums = strided_view(scratch.at(job.scratch.partial_sums), Type::s32,
                                 job.scratch.sums_stride, size_of(Type::s32));
  const FamilyScope scope(*job.schedule.family);
  BlockProduct product(job, member, scratch, InputRoom::in_scratch(job, scratch));
  for_each_block(job.schedule, region, queue, [&](const Region& block, bool has_new_rows) {
    if (has_new_rows) product.start_rows(block.row, block.rows);
    int64_t first = 0;
    do {
      const int64_t depth = std::min(job.schedule.blocks.k, k - first);
      if (depth < k || has_new_rows) product.present_a(first, depth);
      product.present_b({block.column, block.columns, first, depth});
      product.run(block, first, depth, sums);
      first += depth;
    } while (first < k);
  });
}

}  // namespace

void run_blocks(const Job& job, const Member& member, const Region& region, BlockQueue queue,
                Scratch scratch) {
  const auto run = job.shape.kind == Kind::elementwise ? run_pass : run_product;
  run(job, member, region, queue, scratch);
}

}  // namespace gemm8::detail
