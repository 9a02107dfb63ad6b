// The overlap check between the members of pointer groups: no member's C may share a byte with
// anything that another reads or writes. It takes time n log n, and 16 bytes for each matrix.
#pragma once

#include <set>
#include <vector>

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// All about a matrix but its address. Members have few different ones.
struct MatrixLayout {
  MatrixLayout(const Operand& operand, Problem::Extent size);

  View view;
  Problem::Extent extent;
  const char* name;
  int64_t bytes;   // from the first to the last
  int64_t period;  // the longest stride
  int64_t width;   // of the run that holds all the addresses modulo the period

  bool operator<(const MatrixLayout& other) const;
};

struct PlacedMatrix {
  uintptr_t begin;
  const MatrixLayout* layout;

  uintptr_t end() const { return begin + layout->bytes; }
  auto operator<=>(const PlacedMatrix&) const = default;
};

class MemberAliasing {
 public:
  // The members of one group must come together, from index 0. The problem need not last.
  void add(const Problem& problem, const Member& member);
  void check();

 private:
  std::set<MatrixLayout> layouts_;
  std::array<const MatrixLayout*, kPartialSums> layout_of_slot_{};  // in the current group
  std::vector<PlacedMatrix> outputs_;
  std::vector<PlacedMatrix> inputs_;
};

}  // namespace gemm8::detail
