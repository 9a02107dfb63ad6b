// The B side of one task: panels and column sums for a block, found in packed weights or made.
#pragma once

#include "src/execute/job.hpp"

namespace gemm8::detail {

// Columns [column, column + columns) and K values [first, first + depth).
struct WeightRange {
  int64_t column, columns;
  int64_t first, depth;

  bool operator==(const WeightRange&) const = default;
};

struct Panels {
  const std::byte* data;
  int64_t stride;
};

// A plain B is packed into `scratch`, and then `sums`, unless null, gets its column sums.
Panels find_panels(const Job& job, const Member& member, const WeightRange& range,
                   std::byte* scratch, int32_t* sums);

// Writes the family's own form of `packed`, which holds the range, to `to`.
Panels derive_panels(const Job& job, const Member& member, const WeightRange& range, Panels packed,
                     std::byte* to);

// That form of every packed matrix of a job, for Job::derived_b.
std::shared_ptr<const std::byte> derive_all_panels(const Job& job);

class Weights {
 public:
  Weights(const Job& job, const Member& member, Scratch scratch)
      : job_(job), member_(member), scratch_(scratch) {}

  // Sets B and its column sums, which are complete at the last block of K.
  void bind(const WeightRange& range, KernelArgs& args);

 private:
  void prepare(const WeightRange& range);

  const Job& job_;
  const Member& member_;
  Scratch scratch_;
  WeightRange range_{};  // what is prepared
  Panels panels_{};
  const int32_t* sums_ = nullptr;
};

}  // namespace gemm8::detail
