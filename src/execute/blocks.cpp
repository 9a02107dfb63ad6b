#include "src/execute/blocks.hpp"

#include <utility>

#include "src/base/transpose.hpp"
#include "src/execute/input.hpp"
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
  KernelArgs args;
  for_each_block(job.schedule, region, queue, [&](const Region& block, bool) {
    const BlockOperands operands(job, member, block, scratch, args);
    args.factors.a = args.operands[kA];
    job.kernels.final.run(args, block.rows, block.columns);
    operands.store_c();
  });
}

void run_product(const Job& job, const Member& member, const Region& region, BlockQueue& queue,
                 Scratch scratch) {
  const Schedule& schedule = job.schedule;
  const KernelFamily& family = *schedule.family;
  const int64_t k = job.shape.k;
  const int depth_shift = std::countr_zero<unsigned>(schedule.depth_step);
  const View sums = strided_view(scratch.at(job.scratch.partial_sums), Type::s32,
                                 job.scratch.sums_stride, size_of(Type::s32));
  const FamilyScope scope(family);
  Input input(job, member, scratch);
  Weights weights(job, member, scratch);
  OperandArg a{};
  KernelArgs args;
  args.factors.scratch = scratch.at(job.scratch.family);
  args.operands[kPartialSums] = operand_arg(sums);

  for_each_block(schedule, region, queue, [&](const Region& block, bool has_new_rows) {
    if (has_new_rows) input.start_rows(block.row, block.rows);
    const BlockOperands operands(job, member, block, scratch, args);
    input.bind(args.operands.data());
    int64_t first = 0;
    do {
      const int64_t depth = std::min(schedule.blocks.k, k - first);
      const bool has_new_a = depth < k || has_new_rows;
      if (has_new_a && !family.a.reads_image) a = input.lay_out(first, depth);
      if (!family.b.reads_plain_b) weights.bind({block.column, block.columns, first, depth}, args);
      args.factors.a = a;
      args.factors.depth = ((depth - 1) >> depth_shift) + 1;
      args.factors.missing = schedule.reads_a_in_place ? -depth & (schedule.depth_step - 1) : 0;
      args.factors.partial = first == 0 ? OperandArg{} : operand_arg(sums);
      const bool stores_sums = first + depth < k || family.leaves_sums;
      const Tiling& kernels = stores_sums ? job.kernels.partial : job.kernels.final;
      if (family.multiply == nullptr) {
        kernels.run(args, block.rows, block.columns);
      } else {
        family.multiply({job.shape, schedule.isa, block, first, depth, has_new_a, member[kA],
                         member[kB], input.zero_point(0), sums, kernels, args});
      }
      first += depth;
    } while (first < k);
    if (family.leaves_sums) {
      args.factors.a = operand_arg(sums);
      job.kernels.final.run(args, block.rows, block.columns);
    }
    operands.store_c();
  });
}

}  // namespace

void run_blocks(const Job& job, const Member& member, const Region& region, BlockQueue queue,
                Scratch scratch) {
  const auto run = job.shape.kind == Kind::elementwise ? run_pass : run_product;
  run(job, member, region, queue, scratch);
}

}  // namespace gemm8::detail
