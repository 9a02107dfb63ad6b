// All that the planner decides for one shape. The executor needs only addresses besides.
#pragma once

#include "src/planner/kernel_set.hpp"
#include "src/planner/scratch.hpp"

namespace gemm8::detail {

struct Recipe {
  // Leaves the kernels for a KernelSet to fill in.
  Recipe(const Shape& to_plan, const Machine& machine)
      : shape(to_plan),
        schedule(make_schedule(shape, machine)),
        scratch(make_scratch_layout(shape, schedule)) {}

  Shape shape;
  Schedule schedule;
  ScratchLayout scratch;
  Kernels kernels;
};

// The kernels and the latest recipes for one kind of problem, so that a call without a plan seldom
// has to plan. It belongs to one thread.
class RecipeBook {
 public:
  explicit RecipeBook(const Problem& problem) : kernels_(problem) {}

  // One of the calling thread's latest few books. Its recipes are valid while it is held.
  static std::shared_ptr<RecipeBook> recent(const Problem& problem);

  bool serves(const Problem& problem) const { return kernels_.serves(problem); }

  // A copy, since a thread pool may start another call on this thread while this one runs.
  Recipe find(const Shape& shape, const Machine& machine);

 private:
  static constexpr size_t kPages = 8;
  struct Page {
    Machine machine;
    Recipe recipe;
  };

  KernelSet kernels_;
  std::vector<Page> pages_;
  size_t oldest_ = 0;
};

}  // namespace gemm8::detail
