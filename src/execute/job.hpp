// A problem that is ready to run: it has its recipe and its addresses.
#pragma once

#include "src/planner/recipe.hpp"
#include "src/quantize/range.hpp"

namespace gemm8::detail {

// Each array, unless null, has a pointer for every member, in place of the problem's.
struct MemberPointers {
  const void* const* a = nullptr;
  const void* const* b = nullptr;
  const gemm8_packed* const* packed = nullptr;
  void* const* c = nullptr;
};

// Values of a float A that have one scale among them.
struct ScaledPart {
  View values;
  int64_t rows, columns;
};

struct Job {
  Job(const Problem& to_solve, const Recipe& recipe)
      : Job(to_solve, recipe, recipe.shape, recipe.kernels) {}
  // With the schedule and the scratch of a recipe for a larger shape.
  Job(const Problem& to_solve, const Recipe& recipe, const Shape& own_shape,
      const Kernels& own_kernels)
      : problem(to_solve),
        shape(own_shape),
        schedule(recipe.schedule),
        scratch(recipe.scratch),
        kernels(own_kernels) {}

  Member member(int64_t index) const;
  // Unless each row of a product has its own scale: the members, or the images of a convolution,
  // each or all together.
  int64_t scaled_parts() const;
  ScaledPart scaled_part(int64_t index) const;
  ScaledPart images(int64_t first, int64_t count) const;

  const Problem& problem;
  const Shape& shape;  // whose m counts, not the problem's
  const Schedule& schedule;
  const ScratchLayout& scratch;
  const Kernels& kernels;

  // Of the first member. A plan's run brings its own.
  const std::byte* a = problem.operands[kA].data;
  const std::byte* c = problem.operands[kC].data;
  MemberPointers pointers;
  int64_t b_room = shape.k;              // the rows that the panels of a packed B have room for
  const std::byte* derived_b = nullptr;  // the plan's, if Schedule::keeps_derived_b
  // For each scaled part, where several regions share one whose scale is to be found.
  const Quantizer* a_quantizers = nullptr;
};

// One task's share of the workspace.
struct Scratch {
  std::byte* start;

  template <class T = std::byte>
  T* at(int64_t offset) const {
    return reinterpret_cast<T*>(start + offset);
  }
};

}  // namespace gemm8::detail
