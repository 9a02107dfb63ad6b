// A packed B in the caller's memory, which is written a piece at a time (gemm8/ukernel.h).
//
// It has the usual panels, each with room for the most rows. Every column also has a depth and the
// sum of its values so far. What lies beyond that depth is never cleared: A is padded with zeros.
#pragma once

#include "src/execute/weights.hpp"

namespace gemm8::detail {

class GrowingB {
 public:
  // `room` has the most rows and columns, and the type.
  static int64_t bytes(const Shape& room);
  GrowingB(const void* memory, const Shape& room);

  const std::byte* panels() const { return panels_; }
  const int32_t* column_sums() const { return sums_; }

  // The range's columns end with it afterwards.
  void write(const View& piece, const WeightRange& range, Isa isa);

  // Fails unless each of these columns has `depth` rows. Returns whether any has more.
  bool check_depth(int64_t column, int64_t columns, int64_t depth) const;
  // Sets sums[j], for each of these columns j, to the sum of its first `depth` rows.
  void sum_first_rows(int64_t column, int64_t columns, int64_t depth, int32_t* sums) const;

 private:
  std::byte* at(int64_t row, int64_t column) const;
  void write_values(const View& piece, const WeightRange& range);
  void write_rows(const View& piece, const WeightRange& range);
  void write_columns(const View& piece, const WeightRange& range);
  void write_panels(const View& piece, const WeightRange& range, Isa isa);

  const Shape& room_;
  uint64_t* tag_;  // tells a B of this room from other memory
  int32_t* depths_;
  int32_t* sums_;
  std::byte* panels_;
};

}  // namespace gemm8::detail
