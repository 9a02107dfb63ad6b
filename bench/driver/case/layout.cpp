// Types and strides, as the readers and the printer need to reason about them.
#include "bench/driver/case/layout.hpp"

#include <algorithm>
#include <cmath>

#include "bench/driver/case/limits.hpp"

namespace gemm8::driver::layout {
namespace {

struct Axis {
  int64_t stride, size;
};

// The dimensions with more than one element; nothing if the whole is empty.
std::optional<std::vector<Axis>> axes_of(const Matrix& matrix, Shape shape,
                                         std::span<const int64_t> batch_dims) {
  std::vector<Axis> axes{{matrix.row_stride, shape.rows}, {matrix.col_stride, shape.columns}};
  for (size_t i = 0; i < batch_dims.size(); ++i) {
    axes.push_back({i < matrix.batch_strides.size() ? matrix.batch_strides[i] : 0, batch_dims[i]});
  }
  if (std::any_of(axes.begin(), axes.end(), [](Axis axis) { return axis.size == 0; })) return {};
  std::erase_if(axes, [](Axis axis) { return axis.size == 1; });
  return axes;
}

}  // namespace

int bytes_of(gemm8_type type) {
  if (type == GEMM8_S32 || type == GEMM8_F32) return 4;
  return is_float(type) ? 2 : 1;
}

bool holds(gemm8_type type, double value) {
  if (!is_integer(type)) return true;
  const double count = type == GEMM8_S32 ? 0x1p32 : 256;
  const double least = type == GEMM8_U8 ? 0 : -count / 2;
  return value >= least && value < least + count && value == std::floor(value);
}

int64_t capped_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kMaxStride : std::min(product, kMaxStride);
}

bool is_row_major(const Matrix& matrix, Shape shape) {
  return matrix.col_stride == 1 && matrix.row_stride >= shape.columns;
}

bool is_column_major(const Matrix& matrix, Shape shape) {
  return !is_row_major(matrix, shape) && matrix.row_stride == 1 && matrix.col_stride >= shape.rows;
}

Matrix dense(Shape shape, bool column_major) {
  if (column_major) return {.row_stride = 1, .col_stride = std::max<int64_t>(shape.rows, 1)};
  return {.row_stride = std::max<int64_t>(shape.columns, 1), .col_stride = 1};
}

Matrix usual_strides(const Operand& operand, const Case& c) {
  if (operand.groups.size > 0) return dense(shape_of(operand, c), false);
  return dense({c.m, c.n}, is_column_major(c.c, {c.m, c.n}));
}

Operand group_matrix(gemm8_type type, KGroups groups, const Case& c) {
  Operand operand{.form = GEMM8_MATRIX, .type = type, .col_stride = 1, .groups = groups};
  operand.row_stride = usual_strides(operand, c).row_stride;
  return operand;
}

Codes codes_of(gemm8_type type, int64_t bits) {
  const int count = 1 << bits;
  const int least = type == GEMM8_U8 ? 0 : -count / 2;
  return {least, least + count - 1};
}

Shape shape_of(const Operand& operand, const Case& c) {
  if (const auto [size, axis] = operand.groups; size > 0) {
    const int64_t groups = (c.k + size - 1) / size;
    if (axis == KAxis::rows) return {groups, shape_of_b(c).columns};
    return {operand.form == GEMM8_MATRIX ? c.m : 1, groups};
  }
  const bool is_matrix = operand.form == GEMM8_MATRIX;
  const int64_t columns = &operand == &c.a_zero_point ? shape_of_a(c).columns : c.n;
  return {is_matrix || operand.form == GEMM8_PER_ROW ? c.m : 1,
          is_matrix || operand.form == GEMM8_PER_COLUMN ? columns : 1};
}

Matrix matrix_of(const Operand& operand) {
  const bool is_matrix = operand.form == GEMM8_MATRIX;
  return {operand.type, is_matrix ? operand.row_stride : 1, is_matrix ? operand.col_stride : 1,
          operand.batch_strides, operand.value};
}

std::vector<int64_t> operand_batch_dims(const Case& c) {
  return c.pointers > 0 ? std::vector{c.pointers} : c.batch_dims;
}

std::vector<int64_t> dense_batch(std::span<const int64_t> dims, const Matrix& matrix, Shape shape) {
  int64_t step = std::max({capped_product(shape.rows, matrix.row_stride),
                           capped_product(shape.columns, matrix.col_stride), int64_t{1}});
  std::vector<int64_t> strides(dims.size());
  for (size_t i = dims.size(); i-- > 0;) {
    strides[i] = step;
    step = capped_product(step, std::max<int64_t>(dims[i], 1));
  }
  return canonical_batch(dims, std::move(strides));
}

std::vector<int64_t> canonical_batch(std::span<const int64_t> dims, std::vector<int64_t> strides) {
  bool is_used = false;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (dims[i] <= 1) strides[i] = 0;
    is_used = is_used || strides[i] != 0;
  }
  if (!is_used) strides.clear();
  return strides;
}

bool overlaps(const Matrix& matrix, Shape shape, std::span<const int64_t> batch_dims) {
  auto axes = axes_of(matrix, shape, batch_dims);
  if (!axes) return false;
  std::sort(axes->begin(), axes->end(), [](Axis a, Axis b) { return a.stride < b.stride; });
  int64_t last = 0;  // the furthest element along the axes so far
  for (const Axis axis : *axes) {
    if (axis.stride <= last) return true;
    last = std::min(last + capped_product(axis.stride, axis.size - 1), kMaxStride);
  }
  return false;
}

double span_bytes(const Matrix& matrix, Shape shape, std::span<const int64_t> batch_dims) {
  const auto axes = axes_of(matrix, shape, batch_dims);
  if (!axes) return 0;
  double elements = 1;
  for (const Axis axis : *axes) {
    elements += static_cast<double>(axis.stride) * static_cast<double>(axis.size - 1);
  }
  return elements * bytes_of(matrix.type);
}

}  // namespace gemm8::driver::layout
