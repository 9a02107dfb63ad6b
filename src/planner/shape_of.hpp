// From a validated problem to the shape that planning sees.
#pragma once

#include "src/kernels/shape.hpp"

namespace gemm8::detail {

inline Traits traits_of(const Problem& problem) {
  return {.kind = problem.kind,
          .a_source = problem.operands[kA].type,
          .a_type = problem.a_quantization.type,
          .b_type = problem.operands[kB].type,
          .has_a_zero_point = problem.has_a_zero_point(),
          .a_zero_point_varies =
              problem.operands[kAZeroPoint].form == Form::row ||
              (problem.has_a_zero_point() && problem.a_quantization.form == Form::row),
          .a_avoids_minus_128 = problem.a_quantization.narrow,
          .b_zero_point_type = problem.operands[kBZeroPoint].type,
          .b_zero_point_form = problem.operands[kBZeroPoint].form,
          .groups = problem.groups,
          .quantizes_by_span = problem.a_quantization.by_span,
          .reads_sheet = problem.reads_sheet,
          .has_zero_point_terms = problem.has_zero_point_terms};
}

inline BLayout layout_of_b(const Problem& problem) {
  const View& b = problem.operands[kB];
  if (problem.packed != nullptr || problem.kind == Kind::elementwise) return BLayout::packed;
  if (b.row_stride == 1) return BLayout::by_columns;
  return b.col_stride == 1 ? BLayout::by_rows : BLayout::scattered;
}

inline bool is_dense_column(const Problem& problem) {
  if (problem.n != 1 || problem.patches) return false;
  for (const int slot : problem.in_epilogue) {
    const View& view = problem.operands[slot];
    if (view.form == Form::matrix && view.row_stride != size_of(view.type)) return false;
  }
  return problem.staged.count() == 0;
}

// With `m` rows in place of the problem's.
inline Shape shape_of(const Problem& problem, int64_t m) {
  const auto is_long = [](const Step& step) { return temporaries_of(step) > 2; };
  Shape shape;
  static_cast<Traits&>(shape) = traits_of(problem);
  shape.c_type = problem.operands[kC].type;
  shape.b_layout = layout_of_b(problem);
  // A plan reads the caller's zero points anew at each run.
  shape.keeps_b =
      problem.takes_any_m && problem.packed != nullptr && !problem.callers.has(kBZeroPoint);
  shape.a_has_contiguous_rows = problem.a_has_contiguous_rows();
  shape.is_dense_column = is_dense_column(problem);
  shape.may_be_wide = problem.may_be_wide;
  shape.has_long_step = std::ranges::any_of(problem.program.steps(), is_long);
  shape.step_count = problem.program.step_count;
  shape.staged_count = static_cast<uint8_t>(problem.staged.count());
  shape.m = m;
  shape.n = problem.n;
  shape.k = problem.k;
  shape.count = problem.batch.count;
  shape.rows_per_item = problem.rows_per_item;
  shape.patches = problem.patches;
  return shape;
}

}  // namespace gemm8::detail
