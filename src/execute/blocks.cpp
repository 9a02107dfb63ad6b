#include "src/execute/blocks.hpp"

#include <utility>

#include "src/base/transpose.hpp"
#include "src/execute/input.hpp"
#include "src/execute/unpacked.hpp"
#include "src/execute/weights.hpp"

namespace gemm8::detail {
namespace {

// Points a kernel at a block's operands. Those whose columns are not adjacent pass through scratch.
class BlockOperands {
 public:
  BlockOperands(const Job& job, const Member& member, const Region& block, Scratch scratch,
                KernelArgs& args)
      : block_(block), member_(member) {
    for (const int slot : job.problem.in_epilogue) {
      args.operands[slot] = operand_arg(member[slot].from(block.row, block.column));
    }
    std::byte* next_stage = scratch.at(job.scratch.staged);
    for (const int slot : job.problem.staged) {
      const View operand = member[slot];
      const bool has_rows = operand.form == Form::matrix;
      const View stage = strided_view(
          next_stage, operand.type, has_rows ? job.scratch.sums_stride : 0, size_of(operand.type));
      next_stage += job.schedule.blocks.m * job.scratch.sums_stride;
      if (slot != kC || job.problem.reads_c) {
        copy_block(operand.from(block.row, block.column), stage, has_rows ? block.rows : 1,
                   block.columns);
      }
      if (slot == kC) staged_c_ = stage;
      args.operands[slot] = operand_arg(stage);
    }
  }

  void store_c() const {
    if (!staged_c_) return;
    copy_block(staged_c_, member_[kC].from(block_.row, block_.column), block_.rows, block_.columns);
  }

 private:
  const Region& block_;
  const Member& member_;
  View staged_c_;
};

// Calls visit(block, has_new_rows) for each block that the queue gives, row by row of blocks.
template <class Visit>
void for_each_block(const Schedule& schedule, const Region& region, BlockQueue& queue,
                    Visit&& visit) {
  const int64_t height = even_block(region.rows, schedule.blocks.m, schedule.tile_rows);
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
  KernelArgs args;
  for_each_block(job.schedule, region, queue, [&](const Region& block, bool) {
    const BlockOperands operands(job, member, block, scratch, args);
    args.a = args.operands[kA];
    job.kernels.final.run(args, block.rows, block.columns);
    operands.store_c();
  });
}

void run_product(const Job& job, const Member& member, const Region& region, BlockQueue& queue,
                 Scratch scratch) {
  const Schedule& schedule = job.schedule;
  const int64_t k = job.problem.k;
  const int depth_shift = std::countr_zero<unsigned>(schedule.depth_step);
  const OperandArg partial{scratch.at(job.scratch.partial_sums), job.scratch.sums_stride, 4};
  Input input(job, member, scratch);
  Weights weights(job, member, scratch);
  KernelArgs args;
  args.scratch = scratch.at(job.scratch.kernel);
  args.operands[kPartialSums] = partial;

  for_each_block(schedule, region, queue, [&](const Region& block, bool has_new_rows) {
    if (has_new_rows) input.start_rows(block.row, block.rows);
    const BlockOperands operands(job, member, block, scratch, args);
    input.bind(args.operands.data());
    int64_t first = 0;
    do {
      const int64_t depth = std::min(schedule.blocks.k, k - first);
      if (schedule.method == Method::depthwise) {
        args.a = input.point_at_taps(first, depth, block.column, block.columns);
      } else if (depth < k || has_new_rows) {
        args.a = input.lay_out(first, depth);
      }
      weights.bind({block.column, block.columns, first, depth}, args);
      args.depth = ((depth - 1) >> depth_shift) + 1;
      args.partial = first == 0 ? OperandArg{} : partial;
      first += depth;
      (first < k ? job.kernels.partial : job.kernels.final).run(args, block.rows, block.columns);
    } while (first < k);
    operands.store_c();
  });
}

void run_unpacked(const Job& job, const Member& member, const Region& region, BlockQueue& queue,
                  Scratch scratch) {
  const int64_t k = job.problem.k;
  const View sums =
      strided_view(scratch.at(job.scratch.partial_sums), Type::s32, job.scratch.sums_stride, 4);
  Input input(job, member, scratch);
  OperandArg a{};
  KernelArgs args;
  args.a = operand_arg(sums);

  for_each_block(job.schedule, region, queue, [&](const Region& block, bool has_new_rows) {
    if (has_new_rows) input.start_rows(block.row, block.rows);
    for (int64_t first = 0, depth = 0; first < k; first += depth) {
      depth = std::min(job.schedule.blocks.k, k - first);
      if (depth < k || has_new_rows) a = input.lay_out(first, depth);
      multiply_unpacked({block.rows, block.columns, depth, a, member[kB].from(first, block.column),
                         sums, first == 0, first + depth == k});
    }
    const BlockOperands operands(job, member, block, scratch, args);
    input.bind(args.operands.data());
    job.kernels.final.run(args, block.rows, block.columns);
    operands.store_c();
  });
}

}  // namespace

void run_blocks(const Job& job, const Member& member, const Region& region, BlockQueue queue,
                Scratch scratch) {
  const Method method = job.schedule.method;
  const auto run = method == Method::pass       ? run_pass
                   : method == Method::unpacked ? run_unpacked
                                                : run_product;
  run(job, member, region, queue, scratch);
}

}  // namespace gemm8::detail
