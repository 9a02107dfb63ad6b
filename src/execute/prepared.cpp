#include "src/execute/prepared.hpp"

#include <utility>

#include "src/execute/tasks.hpp"
#include "src/execute/weights.hpp"
#include "src/host/workspace.hpp"
#include "src/planner/choice.hpp"
#include "src/planner/shape_of.hpp"
#include "src/problem/aliasing.hpp"

namespace gemm8::detail {
namespace {

// Up to here a run can be short enough for its planning to show.
constexpr int64_t kReadyItems = 16;

}  // namespace

Shape Prepared::shape_for(int64_t items) const {
  return shape_of(problem_, items * problem_.rows_per_item);
}

// These meet every kernel of any run of up to `most` items: the family is settled after the first
// few, one tile's height more brings every number of rows that can be left over, and the most
// bring the kernels for a large C. Each is visited as the plan's own runs see it, and as a
// descriptor with another B does.
template <class Visit>
void Prepared::for_each_distinct_shape(int64_t most, Visit&& visit) const {
  const auto visit_items = [&](int64_t items) {
    Shape shape = shape_for(items);
    visit(shape);
    if (!problem_.is_matmul) return;
    if (std::exchange(shape.keeps_b, false)) visit(shape);
    if (shape.n > 1) return;
    // A single column counts as the same layout with any strides.
    for (const BLayout layout : {BLayout::by_rows, BLayout::by_columns}) {
      if (!shape.is_packed()) shape.b_layout = layout;
      for (const bool is_dense : {false, true}) {
        shape.is_dense_column = is_dense;
        visit(shape);
      }
    }
  };
  if (problem_.is_empty(most)) return;
  // The rows of a single column may be taken as the columns of a strip.
  const int64_t period = problem_.n == 1 ? kStripColumns : kMaxTileRows;
  const int64_t few = std::min(most, kLastSpecialItemCount + period);
  for (int64_t items = 1; items <= few; ++items) visit_items(items);
  if (most > few) visit_items(most);
}

Prepared::Prepared(const Problem& problem, const Machine& machine, int64_t likely_items)
    : problem_(problem), machine_(machine), most_items_(problem.most_items()), kernels_(problem) {
  if (problem.is_empty(1)) return;
  // A demanded family may suit only a few rows. Runs with more then fail.
  const int64_t most_rows = GEMM8_MAX_DIMENSION / problem.rows_per_item;
  for_each_distinct_shape(most_rows, [&](const Shape& shape) {
    if (shape != shape_for(1) && !has_family_for(shape, machine)) return;
    Recipe recipe(shape, machine);
    recipe.kernels = kernels_.add(shape, recipe.schedule);
    const KernelFamily* family = recipe.schedule.family;
    if (recipe.schedule.keeps_derived_b &&
        std::ranges::count(derived_, family, &DerivedB::family) == 0) {
      derived_.push_back({family, derive_all_panels(Job(problem, recipe))});
    }
  });
  for (int64_t items = 1; items <= std::min(kReadyItems, most_items_); ++items) {
    std::optional<Ready> ready = make_ready(items);
    if (!ready) break;
    ready_.push_back(*std::move(ready));
  }
  if (likely_items <= kReadyItems || likely_items > most_items_) return;
  likely_ = make_ready(likely_items);
  if (likely_) likely_items_ = likely_items;
}

std::optional<Prepared::Ready> Prepared::make_ready(int64_t items) const {
  if (!has_family_for(shape_for(items), machine_)) return std::nullopt;
  Ready ready{recipe_for(shape_for(items), machine_), {}};
  const Job job = job_for(ready.recipe);
  if (DirectCall::suits(job)) ready.direct.emplace(job, machine_.isa);
  return ready;
}

size_t Prepared::workspace_size(int64_t items) const {
  // A run may be given fewer threads, and then cut the work into more tasks.
  int64_t bytes = 0;
  int threads = 1;
  items = std::min(items, GEMM8_MAX_DIMENSION / std::max<int64_t>(problem_.rows_per_item, 1));
  for_each_distinct_shape(items, [&](const Shape& shape) {
    const Recipe recipe(shape, machine_);
    const double work = estimate_nanoseconds(shape, {recipe.schedule.family, recipe.schedule.isa});
    bytes = std::max(bytes, recipe.scratch.bytes);
    threads = std::max(threads, useful_threads(work, machine_.threads));
  });
  return Workspace::size_to_supply(bytes * threads);
}

Recipe Prepared::recipe_for(const Shape& shape, const Machine& machine) const {
  Recipe recipe(shape, machine);
  recipe.kernels = kernels_.get(shape, recipe.schedule);
  return recipe;
}

Job Prepared::job_for(const Recipe& recipe) const {
  Job job(problem_, recipe);
  if (recipe.schedule.keeps_derived_b) {
    job.derived_b =
        std::ranges::find(derived_, recipe.schedule.family, &DerivedB::family)->panels.get();
  }
  return job;
}

void Prepared::run_as_job(int64_t items, const void* a, void* c, const Execution& execution) const {
  const auto run_recipe = [&](const Recipe& recipe) {
    Job job = job_for(recipe);
    job.a = static_cast<const std::byte*>(a);
    job.c = static_cast<const std::byte*>(c);
    run_job(job, execution);
  };
  if (const Ready* found = ready_for(items)) {
    const Ready& ready = *found;
    const bool has_room =
        execution.workspace == nullptr ||
        execution.workspace_size >= Workspace::size_to_supply(ready.recipe.scratch.bytes);
    if (ready.direct && has_room && ready.direct->run(a, c)) return;
    if (ready.recipe.schedule.partition.tasks <= execution.machine.threads) {
      return run_recipe(ready.recipe);
    }
  }
  run_recipe(recipe_for(shape_for(items), execution.machine));
}

bool Prepared::serves(const Problem& other) const {
  // The strides of a matrix without rows are not looked at.
  const auto has_same_layout = [&](const View& a, const View& b) {
    return a.form == b.form && (other.m == 0 || a.has_contiguous_rows() == b.has_contiguous_rows());
  };
  const auto is_scattered = [](const Problem& problem) {
    return layout_of_b(problem) == BLayout::scattered;
  };
  return kernels_.serves(other) && other.batch.count == problem_.batch.count &&
         other.a_quantization == problem_.a_quantization &&
         other.propagates_nan == problem_.propagates_nan &&
         is_scattered(other) == is_scattered(problem_) &&
         std::ranges::equal(other.operands, problem_.operands, has_same_layout);
}

void Prepared::run(const Problem& other, const Execution& execution) const {
  assert(serves(other));
  const Recipe recipe = recipe_for(shape_of(other, other.m), execution.machine);
  run_job(Job(other, recipe), execution);
}

}  // namespace gemm8::detail
