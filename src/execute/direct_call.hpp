// A plan's shortest way. Where a job is one block and its kernels read everything in place, their
// arguments are worked out in advance, and a run only adds the addresses of A and C.
#pragma once

#include <vector>

#include "src/execute/job.hpp"

namespace gemm8::detail {

class DirectCall {
 public:
  static bool suits(const Job& job);
  DirectCall(const Job& job, Isa dispatched);

  // Does nothing and gives false if a closer look is needed: at a null address, at ranges that
  // meet, or at a zero point that could take the sums beyond 32 bits.
  bool run(const void* a, void* c) const;

 private:
  struct Range {
    uintptr_t begin, end;
  };
  struct Piece {
    const Kernel* kernel;
    int64_t first_row, end_row, first_column, end_column;
  };
  struct Binding {
    int slot;
    OperandArg operand;
  };

  Factors factors_{};
  OperandArg c_{};
  View a_zero_point_;
  uintptr_t a_bytes_ = 0, c_bytes_ = 0;
  std::vector<Range> inputs_;  // but for A
  std::vector<Binding> bindings_;
  std::vector<Piece> pieces_;
  gemm8_call_info report_{};
};

}  // namespace gemm8::detail
