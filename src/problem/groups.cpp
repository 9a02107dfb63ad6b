#include "src/problem/groups.hpp"

#include <utility>

#include "src/base/scalar.hpp"

namespace gemm8::detail {
namespace {

// Of the largest power of two that divides them all, where 0 stands for no groups.
uint8_t common_shift(int64_t a, int64_t b, int64_t c) {
  return static_cast<uint8_t>(std::countr_zero(static_cast<uint64_t>(a | b | c)));
}

// Plain panels are such spans already, and are padded to a whole number of them.
GroupFormat plain_panels(const Problem& problem) {
  return {.bits = 8,
          .span_shift =
              common_shift(problem.a_scale_group, problem.a_zero_point_group, kPanelDepthStep),
          .zero_point = static_cast<uint8_t>(problem.operands[kB].type == Type::s8 ? 128 : 0),
          .scale_type = ScaleType::none};
}

}  // namespace

void describe_groups_of_a(const gemm8_matmul_desc& desc, Problem& problem) {
  if (!is_byte(problem.operands[kA].type)) {
    fail(GEMM8_INVALID_ARGUMENT,
         "a_scale or a_zero_point has a k_group, which needs a to be u8 or s8");
  }
  problem.a_scale_group = check_group(desc.a_scale.k_group, problem.k, kQuad, "a_scale.k_group");
  problem.a_zero_point_group =
      check_group(desc.a_zero_point.k_group, problem.k, kQuad, "a_zero_point.k_group");
  const auto describe = [&](Slot slot, gemm8_operand operand, auto check, const char* name) {
    constexpr OneOf<Form> kGroupForms{Form::column, Form::matrix};
    const bool has_groups = std::exchange(operand.k_group, 0) != 0;
    const int64_t columns = problem.extent_of(slot, problem.m).columns;
    const View view =
        check(operand, problem.m, columns, has_groups ? kGroupForms : kRowForms, name);
    if (has_groups && !view) fail(GEMM8_INVALID_ARGUMENT, "%s has a k_group, but is absent", name);
    problem.operands[slot] = {view, name};
  };
  describe(kAScale, desc.a_scale, check_floats, "a_scale");
  describe(kAZeroPoint, desc.a_zero_point, check_integers, "a_zero_point");
}

void describe_links(const gemm8_matmul_desc& desc, Problem& problem) {
  const char* name = problem.operands[kBZeroPoint]    ? "b_zero_point"
                     : desc.epilogue.offset.form != 0 ? "offset"
                     : desc.epilogue.accumulate != 0  ? "accumulate"
                                                      : nullptr;
  if (name != nullptr) {
    fail(GEMM8_INVALID_ARGUMENT, "%s is set, but groups along K give no single integer sum", name);
  }
  const Grouping of_b = problem.packed != nullptr ? problem.packed->grouping : Grouping{};
  if (of_b.is_reordered && (problem.a_scale_group | problem.a_zero_point_group) != 0) {
    fail(GEMM8_UNSUPPORTED,
         "a has groups along K, but the rows of packed_b are sorted by row_groups");
  }
  GroupFormat& format = problem.groups;
  format = of_b.format ? of_b.format : plain_panels(problem);
  format.link_shift =
      common_shift(problem.a_scale_group, problem.a_zero_point_group, format.span());
  format.a_has_zero_points = problem.has_a_zero_point() || problem.a_quantization.type == Type::u8;
}

void check_zero_points_with_groups(const Problem& problem, const Member& member, int64_t row,
                                   int64_t rows) {
  if (!problem.groups || problem.operands[kAZeroPoint].type != Type::s32) return;
  const View values = member[kAZeroPoint];
  const int64_t columns = values.col_stride != 0 ? problem.extent_of(kAZeroPoint, rows).columns : 1;
  for (int64_t i = 0; i < (values.row_stride != 0 ? rows : 1); ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      check_range(load<int32_t>(values.at(row + i, j)), -kMostZeroPointWithGroups,
                  kMostZeroPointWithGroups, "a_zero_point, with groups along K,");
    }
  }
}

}  // namespace gemm8::detail
