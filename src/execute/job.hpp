// A problem that is ready to run: it has its rows, its schedule and its kernels.
#pragma once

#include "src/planner/kernel_set.hpp"
#include "src/planner/scratch.hpp"

namespace gemm8::detail {

// Each array, unless null, has a pointer for every member, in place of the problem's.
struct MemberPointers {
  const void* const* a = nullptr;
  const void* const* b = nullptr;
  const gemm8_packed* const* packed = nullptr;
  void* const* c = nullptr;
};

struct Job {
  // `m` is not 0, and neither is the problem's n or batch count.
  Job(const Problem& to_solve, int64_t rows, const Machine& machine, KernelSet& kernel_set,
      const MemberPointers& member_pointers = {});

  Member member(int64_t index) const;

  const Problem& problem;
  int64_t m;
  MemberPointers pointers;
  Schedule schedule;
  ScratchLayout scratch;
  Kernels kernels;
};

// One task's share of the workspace.
struct Scratch {
  std::byte* start;

  template <class T = std::byte>
  T* at(int64_t offset) const {
    return reinterpret_cast<T*>(start + offset);
  }
};

inline OperandArg operand_arg(const View& view) {
  return {view.data, view.row_stride, view.col_stride};
}

}  // namespace gemm8::detail
