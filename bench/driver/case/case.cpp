// What follows from the fields of a Case.
#include "bench/driver/case/case.hpp"

#include <cmath>

#include "bench/driver/case/layout.hpp"

namespace gemm8::driver {
namespace {

// A case with a NaN in it is still equal to itself.
bool same(std::optional<double> a, std::optional<double> b) {
  return a == b || (a && b && std::isnan(*a) && std::isnan(*b));
}

// `first` at another size. Its matrices keep their order in memory, and lose their padding.
Case resized(const Case& first, const Group& group) {
  Case c = first;
  c.pointers = group.count;
  c.m = group.m;
  c.n = group.n;
  c.k = group.k;
  const auto set_strides = [](auto& target, const Matrix& source) {
    target.row_stride = source.row_stride;
    target.col_stride = source.col_stride;
  };
  const auto reshape = [&](Matrix& matrix, Shape before, Shape after) {
    set_strides(matrix, layout::dense(after, layout::is_column_major(matrix, before)));
  };
  reshape(c.a, shape_of_a(first), shape_of_a(c));
  reshape(c.b, shape_of_b(first), shape_of_b(c));
  reshape(c.c, {first.m, first.n}, {c.m, c.n});
  layout::for_each_operand(c, [&](Operand& operand) {
    if (operand.form == GEMM8_MATRIX) {
      set_strides(operand, operand.is_c ? c.c : layout::usual_strides(operand, c));
    }
    if (operand.batch_strides.empty()) return;
    operand.batch_strides = layout::dense_batch(
        layout::operand_batch_dims(c), layout::matrix_of(operand), layout::shape_of(operand, c));
  });
  return c;
}

}  // namespace

bool Matrix::operator==(const Matrix& other) const {
  return type == other.type && row_stride == other.row_stride && col_stride == other.col_stride &&
         batch_strides == other.batch_strides && same(value, other.value);
}

bool Operand::operator==(const Operand& other) const {
  return form == other.form && is_c == other.is_c && groups == other.groups &&
         layout::matrix_of(*this) == layout::matrix_of(other);
}

bool PostOp::operator==(const PostOp& other) const {
  return op == other.op && same(alpha, other.alpha) && same(beta, other.beta) &&
         operand == other.operand && operand2 == other.operand2;
}

Shape shape_of_a(const Case& c) {
  if (c.kind == Kind::conv) {
    const int64_t planes = c.conv.batch * (c.conv.has_depth() ? c.conv.depth : 1);
    return {planes == 0 ? 0 : planes * c.conv.height * c.conv.width, c.conv.in_channels};
  }
  return {c.m, c.kind == Kind::eltwise ? c.n : c.k};
}

Shape shape_of_b(const Case& c) {
  if (c.kind == Kind::eltwise) return {};
  return {c.k, c.shortlist_from > 0 ? c.shortlist_from : c.n};
}

bool has_k_groups(const Case& c) {
  return c.b_format || c.a_scale.groups.size > 0 || c.a_zero_point.groups.size > 0;
}

std::vector<Case> groups_of(const Case& c) {
  Case first = c;
  first.more_groups.clear();
  std::vector<Case> groups{first};
  for (const Group& group : c.more_groups) groups.push_back(resized(first, group));
  return groups;
}

double multiply_adds(const Case& c) {
  const auto product = [](int64_t count, int64_t m, int64_t n, int64_t k) {
    return static_cast<double>(count) * static_cast<double>(m) * static_cast<double>(n) *
           static_cast<double>(k);
  };
  double total =
      product(c.pointers > 0 ? c.pointers : 1, c.m, c.n, c.kind == Kind::eltwise ? 1 : c.k);
  for (const int64_t size : c.batch_dims) total *= static_cast<double>(size);
  for (const Group& group : c.more_groups) total += product(group.count, group.m, group.n, group.k);
  return total;
}

const char* name_of(Kind kind) {
  if (kind == Kind::gemm) return "gemm";
  return kind == Kind::eltwise ? "eltwise" : "conv";
}

}  // namespace gemm8::driver
