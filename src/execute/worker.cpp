#include "src/execute/worker.hpp"

#include "src/base/transpose.hpp"
#include "src/execute/block_product.hpp"
#include "src/execute/growing_b.hpp"
#include "src/execute/wide.hpp"
#include "src/planner/shape_of.hpp"
#include "src/problem/aliasing.hpp"
#include "src/problem/groups.hpp"
#include "src/problem/validate.hpp"

namespace gemm8::detail {
namespace {

// A packed A begins with all that its layout depends on. The row arrays and the block follow.
struct alignas(kLineBytes) Label {
  explicit Label(const Job& job, const Member& member, int64_t block_rows)
      : family(job.schedule.family),
        rows(block_rows),
        k(job.shape.k),
        row_order(member.row_order),
        traits(job.shape),
        quantization(job.problem.a_quantization),
        propagates_nan(job.problem.propagates_nan) {}
  bool operator==(const Label&) const = default;

  const KernelFamily* family;
  int64_t rows, k;
  const int32_t* row_order;
  Traits traits;
  Quantization quantization;
  bool propagates_nan;
};

int64_t block_offset(int64_t rows) {
  return int64_t{sizeof(Label)} + round_up(kRowArrays * rows * size_of(Type::s32), kLineBytes);
}

InputRoom room_in(const std::byte* packed_a, int64_t rows) {
  const Scratch memory{const_cast<std::byte*>(packed_a)};
  return {rows, memory.at<int32_t>(sizeof(Label)), memory.at(block_offset(rows))};
}

void check_label(const std::byte* packed_a, const Label& wanted) {
  const Label& found = *reinterpret_cast<const Label*>(packed_a);
  if (found.family == wanted.family && found == wanted) return;
  if (std::ranges::count(all_families(), found.family) == 0) {
    fail(GEMM8_INVALID_ARGUMENT, "packed_a was not written by gemm8_ukernel_pack_a");
  }
  if (found.rows != wanted.rows || found.k != wanted.k) {
    fail(GEMM8_INVALID_ARGUMENT, "packed_a holds %ld x %ld values, but this block needs %ld x %ld",
         found.rows, found.k, wanted.rows, wanted.k);
  }
  if (found.family != wanted.family) {
    fail(GEMM8_INVALID_ARGUMENT, "packed_a is for the family %s, but this kernel takes %s",
         found.family->name, wanted.family->name);
  }
  fail(GEMM8_INVALID_ARGUMENT,
       "packed_a is for another type or quantization of a, or another kind of b");
}

int64_t column_sums_bytes(const BlockRecipes& recipes) {
  return round_up(recipes.largest().n, kPanelColumns) * size_of(Type::s32);
}

void remove(Slots& slots, Slot unwanted) {
  for (const int slot : std::exchange(slots, {})) {
    if (slot != unwanted) slots.add(slot);
  }
}

}  // namespace

WorkerNeeds::WorkerNeeds(const BlockRecipes& recipes)
    : scoped_family(recipes.find(1).recipe.schedule.family) {
  for (const BlockRecipes::Height& height : recipes.heights()) {
    const Shape& shape = height.recipe.shape;
    const KernelFamily& family = *height.recipe.schedule.family;
    const int64_t block_bytes =
        round_up(shape.m * a_row_bytes(family, shape.groups, shape.k), kLineBytes);
    packed_a_bytes = std::max(packed_a_bytes, block_offset(shape.m) + block_bytes);
    scratch_bytes = std::max(scratch_bytes, height.recipe.scratch.bytes);
    if (family.enter != nullptr) scoped_family = &family;
  }
  scratch_bytes += column_sums_bytes(recipes);
}

Worker::Worker(const BlockRecipes& recipes, const WorkerNeeds& needs, const gemm8_matmul_desc& desc,
               std::byte* scratch)
    : recipes_(recipes),
      column_sums_(reinterpret_cast<int32_t*>(scratch)),
      scratch_{scratch + column_sums_bytes(recipes)},
      scope_(*needs.scoped_family) {
  describe(desc, problem_);
  shape_ = shape_of(problem_, problem_.m);
  shape_.b_layout = BLayout::packed;
  check_against_recipes();
  if (!problem_.is_empty(problem_.m)) check_addresses();
}

void Worker::check_against_recipes() const {
  const Shape& largest = recipes_.largest();
  check_range(shape_.n, 0, largest.n, "n, for this kernel,");
  check_range(shape_.k, 1, largest.k, "k, for this kernel,");
  if (!recipes_.serves(problem_)) {
    fail(GEMM8_INVALID_ARGUMENT,
         "desc differs from the kernel's in a type, form, quantization, post-op or kind of b");
  }
  if (shape_.staged_count > largest.staged_count) {
    fail(GEMM8_INVALID_ARGUMENT,
         "c or an operand has a col_stride other than 1, but the kernel was created without one");
  }
}

void Worker::check_addresses() {
  remove(problem_.callers, kB);
  if (problem_.operands[kA].data == nullptr) remove(problem_.callers, kA);
  if (has_c()) return check_operands(problem_, Member(problem_), problem_.m, problem_.batch);
  if (problem_.reads_c) {
    fail(GEMM8_INVALID_ARGUMENT, "c.data is NULL, but the epilogue reads the old c");
  }
  if (size_of(shape_.c_type) != size_of(Type::s32)) {
    fail(GEMM8_INVALID_ARGUMENT, "c.data is NULL, but c.type is %s, and sums takes s32 or f32",
         name_of(shape_.c_type));
  }
  remove(problem_.in_epilogue, kC);
  remove(problem_.staged, kC);
}

void Worker::pack_a(const gemm8_block& block, std::byte* packed_a) const {
  check_data(problem_.operands[kA], block.rows, shape_.k, "a");
  const BlockRecipes::Height& height = recipes_.find(block.rows);
  const Job job(problem_, height.recipe, shape_, height.for_width(shape_.k));
  const Member member = job.member(block.batch);
  check_zero_points_with_groups(problem_, member, block.row, block.rows);
  new (packed_a) Label(job, member, block.rows);
  BlockProduct product(job, member, scratch_, room_in(packed_a, block.rows));
  product.start_rows(block.row, block.rows);
  product.present_a(0, shape_.k);
}

void Worker::run(const gemm8_block& block, const std::byte* packed_a, const std::byte* packed_b,
                 std::byte* sums) const {
  const BlockRecipes::Height& height = recipes_.find(block.rows);
  const Kernels kernels = height.kernels_for(block.columns, shape_.k);
  const bool has_plain_rows = packed_a == nullptr && shape_.has_plain_rows() && shape_.k >= kQuad;
  Job job(problem_, has_plain_rows ? height.for_plain_rows : height.recipe, shape_, kernels);
  Member member = job.member(block.batch);
  if (packed_a != nullptr) {
    check_label(packed_a, Label(job, member, block.rows));
  } else {
    check_data(member[kA], block.rows, shape_.k, "a");
    check_zero_points_with_groups(problem_, member, block.row, block.rows);
  }
  const int64_t end = block.first_k + block.depth;
  const bool is_last = end == shape_.k;
  if (packed_b != nullptr) {
    const GrowingB b(packed_b, recipes_.largest());
    job.b_room = recipes_.largest().k;
    member.panels = b.panels();
    member.column_sums = b.column_sums();
    if (b.check_depth(block.column, block.columns, end) && is_last &&
        job.schedule.family->needs_column_sums(shape_)) {
      b.sum_first_rows(block.column, block.columns, end, column_sums_);
      member.column_sums = column_sums_;
    }
  }
  if (is_last && problem_.may_be_wide &&
      needs_wide_sums(job, member, {block.row, block.rows, block.column, block.columns})) {
    fail(GEMM8_UNSUPPORTED,
         "with k %ld, and these zero points, offsets and old c, a sum could leave 32 bits; "
         "only gemm8_matmul takes that",
         shape_.k);
  }

  BlockProduct product(
      job, member, scratch_,
      packed_a != nullptr ? room_in(packed_a, block.rows) : InputRoom::in_scratch(job, scratch_));
  if (packed_a != nullptr) {
    product.present_laid_out_a(block.first_k);
  } else {
    product.start_rows(block.row, block.rows);
    product.present_a(0, shape_.k);
  }
  View part_sums =
      strided_view(sums, Type::s32, round_up(block.columns, kPanelColumns) * size_of(Type::s32),
                   size_of(Type::s32));
  // An operand that goes through scratch has room for only so many columns.
  const int64_t width = shape_.staged_count > 0 ? job.schedule.blocks.n : block.columns;
  for (int64_t j = 0; j < block.columns; j += width) {
    const Region part{block.row, block.rows, block.column + j, std::min(width, block.columns - j)};
    product.present_b({part.column, part.columns, block.first_k, block.depth});
    if (sums != nullptr) part_sums.data = sums + j * size_of(Type::s32);
    product.run(part, block.first_k, block.depth, part_sums);
  }
}

}  // namespace gemm8::detail
