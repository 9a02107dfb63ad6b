#include "src/planner/block_recipes.hpp"

#include <limits>

#include "src/planner/choice.hpp"
#include "src/planner/shape_of.hpp"

namespace gemm8::detail {
namespace {

// Whether its kernels take any range of a packed B, and of an A that is laid out once. A family
// with a layout or loops of its own says so by giving the offset of such a range.
bool runs_any_block(const KernelFamily& family) {
  const bool is_usual = family.a.pack == nullptr && family.multiply == nullptr;
  return family.b.derive == nullptr && (is_usual || family.a.offset != nullptr);
}

// Leaves room in scratch for any layout of A.
Shape shape_to_plan(Shape shape, int64_t rows) {
  shape.m = rows;
  shape.n = round_up(shape.n, kStripColumns);
  shape.count = 1;
  shape.b_layout = BLayout::packed;
  shape.a_has_contiguous_rows = false;
  shape.may_be_wide = false;
  return shape;
}

// The family must not depend on n, so that one packed A serves products of any width.
constexpr int64_t kTypicalColumns = 1024;

Recipe cheapest_recipe(const Shape& shape, Machine machine) {
  machine.threads = 1;
  if (machine.family != nullptr) {
    if (runs_any_block(*machine.family)) return {shape, machine};
    fail(GEMM8_UNSUPPORTED, "context->family is %s, which has no microkernel",
         machine.family->name);
  }
  const KernelFamily* best = nullptr;
  double least = std::numeric_limits<double>::infinity();
  for (const KernelFamily* family : all_families()) {
    machine.family = family;
    if (!runs_any_block(*family) || !has_family_for(shape, machine)) continue;
    Shape settled = shape;
    settled.n = kTypicalColumns;
    settled.m = std::min(shape.m, kLastSpecialItemCount);
    const double cost = estimate_nanoseconds(settled, choose_family(settled, machine));
    if (cost < least) least = cost, best = family;
  }
  machine.family = best;
  return {shape, machine};
}

}  // namespace

BlockRecipes::BlockRecipes(const Problem& largest, const Machine& machine)
    : largest_(shape_of(largest, largest.m)), kernels_(largest) {
  const int64_t most = largest.m;
  const Recipe tallest = cheapest_recipe(shape_to_plan(largest_, most), machine);
  tile_ = tallest.schedule.family->tile(tallest.shape, tallest.schedule.isa, most);
  advised_ = tallest.schedule.blocks;
  advised_.n = std::min(advised_.n, largest.n);
  // Once the family is settled, blocks differ only in the rows that whole tiles leave over.
  const int64_t count = std::min(most, kLastSpecialItemCount + tile_.rows);
  heights_.reserve(count);
  for (int64_t rows = 1; rows <= count; ++rows) {
    const int64_t more = rows > kLastSpecialItemCount ? round_down(most - rows, tile_.rows) : 0;
    heights_.push_back(make_height(rows + more, machine));
  }
}

BlockRecipes::Height BlockRecipes::make_height(int64_t rows, const Machine& machine) {
  Height height{.recipe = cheapest_recipe(shape_to_plan(largest_, rows), machine)};
  Shape shape = height.recipe.shape;
  Schedule& schedule = height.recipe.schedule;
  schedule.blocks.m = rows;
  // Where K can be cut, there must be kernels that store the sums.
  schedule.blocks.k = largest_.k > depth_step() ? 0 : GEMM8_MAX_DIMENSION;
  for (int64_t index = 0; index < std::ssize(height.kernels); ++index) {
    const int64_t tail = index / 2 * kLanes + index % 2;
    shape.n = round_up(largest_.n, kStripColumns) + tail;
    shape.k = round_up(largest_.k, kStripColumns) + tail;  // the width of the quantizing kernels
    height.kernels[index] = kernels_.add(shape, schedule);
  }
  schedule.blocks.k = largest_.k;
  height.recipe.scratch = make_scratch_layout(height.recipe.shape, schedule);
  height.for_plain_rows = height.recipe;
  const KernelFamily& family = *schedule.family;
  height.for_plain_rows.schedule.reads_a_in_place =
      family.reads_byte_rows() && family.a_shift(shape) == 0 &&
      family.tile(shape, schedule.isa, rows).stops_at_k;
  return height;
}

const BlockRecipes::Height& BlockRecipes::find(int64_t rows) const {
  const int64_t beyond = rows - 1 - kLastSpecialItemCount;
  return heights_[beyond < 0 ? rows - 1 : kLastSpecialItemCount + beyond % tile_.rows];
}

}  // namespace gemm8::detail
