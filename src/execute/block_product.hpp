// One block of C over one range of K: present a block of A, present a block of B, and run. The
// library's loops (blocks.cpp) and a caller's (gemm8/ukernel.h) both go through this.
#pragma once

#include "src/execute/input.hpp"
#include "src/execute/weights.hpp"

namespace gemm8::detail {

// Runs an elementwise job on one block.
void run_pass_block(const Job& job, const Member& member, const Region& block, Scratch scratch);

// The thread must be in the family's FamilyScope.
class BlockProduct {
 public:
  BlockProduct(const Job& job, const Member& member, Scratch scratch, const InputRoom& room)
      : job_(job),  // NOLINT(*-member-init): a kernel reads only the arguments that run() sets
        member_(member),
        scratch_(scratch),
        input_(job, member, scratch, room),
        weights_(job, member, scratch) {}

  // Moves to other rows of A, and finds their scales and zero points.
  void start_rows(int64_t row, int64_t rows) { input_.start_rows(row, rows); }
  // Lays out a range of K of those rows.
  void present_a(int64_t first, int64_t depth) {
    if (!job_.schedule.family->a.reads_image) a_ = input_.lay_out(first, depth);
    has_new_a_ = true;
  }
  // In place of those two, where the room already holds all K values of all its rows.
  void present_laid_out_a(int64_t first) { a_ = input_.laid_out(first); }

  void present_b(const WeightRange& range) {
    if (!job_.schedule.family->b.reads_plain_b) weights_.bind(range, args_);
  }

  // A range that starts after 0 goes on from `sums`. One that ends before K leaves its sums there,
  // and the last runs the epilogue. If the problem has no C, the results go to `sums` too.
  void run(const Region& block, int64_t first, int64_t depth, const View& sums);

 private:
  void multiply(const Region& block, int64_t first, int64_t depth, const View& sums,
                const Tiling& kernels);

  const Job& job_;
  const Member& member_;
  Scratch scratch_;
  Input input_;
  Weights weights_;
  OperandArg a_{};
  bool has_new_a_ = true;
  KernelArgs args_;
};

}  // namespace gemm8::detail
