#include "src/execute/block_product.hpp"

#include <utility>

#include "src/base/transpose.hpp"
#include "src/execute/zero_point_terms.hpp"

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

}  // namespace

void run_pass_block(const Job& job, const Member& member, const Region& block, Scratch scratch) {
  KernelArgs args;
  const BlockOperands operands(job, member, block, scratch, args);
  args.factors.a = args.operands[kA];
  job.kernels.final.run(args, block.rows, block.columns);
  operands.store_c();
}

inline void BlockProduct::multiply(const Region& block, int64_t first, int64_t depth,
                                   const View& sums, const Tiling& kernels) {
  const Schedule& schedule = job_.schedule;
  Factors& factors = args_.factors;
  factors.a = a_;
  factors.depth = ((depth - 1) >> std::countr_zero<unsigned>(schedule.depth_step)) + 1;
  factors.missing = schedule.reads_a_in_place ? -depth & (schedule.depth_step - 1) : 0;
  factors.partial = first == 0 ? OperandArg{} : operand_arg(sums);
  factors.scratch = scratch_.at(job_.scratch.family);
  if (schedule.family->multiply == nullptr) return kernels.run(args_, block.rows, block.columns);
  schedule.family->multiply({job_.shape, schedule.isa, block, first, depth,
                             std::exchange(has_new_a_, false), input_.whole(), member_[kB],
                             input_.zero_point(0), sums, kernels, args_});
}

void BlockProduct::run(const Region& block, int64_t first, int64_t depth, const View& sums) {
  const Kernels& kernels = job_.kernels;
  args_.operands[kC] = args_.operands[kPartialSums] = operand_arg(sums);
  if (first + depth < job_.shape.k) {
    input_.bind(args_.operands.data());  // a family may apply A's zero points as it multiplies
    return multiply(block, first, depth, sums, kernels.partial);
  }

  const BlockOperands operands(job_, member_, block, scratch_, args_);
  input_.bind(args_.operands.data());
  if (job_.shape.has_zero_point_terms) {
    const int64_t at = job_.scratch.zero_point_terms, stride = job_.scratch.sums_stride;
    find_zero_point_terms(job_, member_, block, scratch_, scratch_.at<uint32_t>(at), stride / 4);
    args_.operands[kAZeroPoint] = {scratch_.at(at), stride, sizeof(uint32_t)};
  }
  const bool leaves_sums = job_.schedule.family->leaves_sums;
  multiply(block, first, depth, sums, leaves_sums ? kernels.partial : kernels.final);
  if (leaves_sums) {
    args_.factors.a = operand_arg(sums);
    job_.schedule.family->leaves_a_column ? kernels.final.run(args_, 1, block.rows)
                                          : kernels.final.run(args_, block.rows, block.columns);
  }
  operands.store_c();
}

}  // namespace gemm8::detail
