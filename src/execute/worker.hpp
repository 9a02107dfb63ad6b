// One thread's work on one product whose blocks the caller cuts (gemm8/ukernel.h).
#pragma once

#include "gemm8/ukernel.h"
#include "src/execute/job.hpp"
#include "src/planner/block_recipes.hpp"

namespace gemm8::detail {

// The most that any block of these recipes needs.
struct WorkerNeeds {
  explicit WorkerNeeds(const BlockRecipes& recipes);

  int64_t packed_a_bytes = 0;
  int64_t scratch_bytes = 0;
  const KernelFamily* scoped_family;  // whose FamilyScope serves them all
};

class Worker {
 public:
  // Fails unless the recipes can run `desc`.
  Worker(const BlockRecipes& recipes, const WorkerNeeds& needs, const gemm8_matmul_desc& desc,
         std::byte* scratch);

  const Problem& problem() const { return problem_; }
  const BlockRecipes& recipes() const { return recipes_; }
  bool has_c() const { return problem_.operands[kC].data != nullptr; }

  // The block is not empty, and lies in the product.
  void pack_a(const gemm8_block& block, std::byte* packed_a) const;
  void run(const gemm8_block& block, const std::byte* packed_a, const std::byte* packed_b,
           std::byte* sums) const;

 private:
  void check_against_recipes() const;
  void check_addresses();

  const BlockRecipes& recipes_;
  Problem problem_;
  Shape shape_;
  int32_t* column_sums_;  // where the product ends before the columns of a GrowingB do
  Scratch scratch_;
  FamilyScope scope_;
};

}  // namespace gemm8::detail
