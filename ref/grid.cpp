#include "ref/grid.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "ref/loops.hpp"
#include "ref/number.hpp"

namespace gemm8::ref {
namespace {

template <class Stored, class T, class Decode = std::identity>
void read_as(const std::byte* first, int64_t step, int64_t count, T* __restrict values,
             Decode decode = {}) {
  const auto value_at = [=](int64_t offset) {
    Stored stored;
    std::memcpy(&stored, first + offset, sizeof stored);
    return static_cast<T>(decode(stored));
  };
  constexpr int64_t kSize = sizeof(Stored);
  vectorized([=] {
    if (step == 0) {
      std::fill_n(values, count, value_at(0));
    } else if (step == kSize) {
      for (int64_t j = 0; j < count; ++j) values[j] = value_at(j * kSize);
    } else {
      for (int64_t j = 0; j < count; ++j) values[j] = value_at(j * step);
    }
  });
}

Grid locate_operand(const Locator& locator, const gemm8_operand& operand, gemm8_type usual) {
  const gemm8_type type = operand.type != 0 ? operand.type : usual;
  Grid grid = locator.matrix(
      {operand.data, type, operand.row_stride, operand.col_stride, operand.batch_strides},
      locator.columns);
  if (operand.form != GEMM8_MATRIX) {
    grid.row_step = operand.form == GEMM8_PER_ROW ? size_of(type) : 0;
    grid.column_step = operand.form == GEMM8_PER_COLUMN ? size_of(type) : 0;
  }
  return grid;
}

}  // namespace

template <class T>
void Grid::read(int64_t row, int64_t column, int64_t count, T* values, T if_absent) const {
  if (data == nullptr || count == 0) {
    std::fill_n(values, count, if_absent);
    return;
  }
  const std::byte* first = data + row * row_step + column * column_step;
  if (type == GEMM8_U8) read_as<uint8_t>(first, column_step, count, values);
  if (type == GEMM8_S8) read_as<int8_t>(first, column_step, count, values);
  if (type == GEMM8_S32) read_as<int32_t>(first, column_step, count, values);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bf16 = [](uint16_t bits) { return decode_bf16(bits); };
    const auto f16 = [](uint16_t bits) { return decode_f16(bits); };
    if (type == GEMM8_F32) read_as<float>(first, column_step, count, values);
    if (type == GEMM8_BF16) read_as<uint16_t>(first, column_step, count, values, bf16);
    if (type == GEMM8_F16) read_as<uint16_t>(first, column_step, count, values, f16);
  }
}

template void Grid::read(int64_t, int64_t, int64_t, float*, float) const;
template void Grid::read(int64_t, int64_t, int64_t, double*, double) const;
template void Grid::read(int64_t, int64_t, int64_t, int32_t*, int32_t) const;
template void Grid::read(int64_t, int64_t, int64_t, int16_t*, int16_t) const;

Grid Locator::matrix(const gemm8_matrix& matrix, int64_t matrix_columns) const {
  if (matrix.data == nullptr) return {.type = matrix.type};
  const bool is_overwritten = matrix.data == output && output_before != nullptr;
  const auto* data = static_cast<const std::byte*>(is_overwritten ? output_before : matrix.data);
  const int64_t size = size_of(matrix.type);
  for (size_t d = 0; d < batch_index.size() && matrix.batch_strides != nullptr; ++d) {
    if (batch_index[d] != 0) data += batch_index[d] * matrix.batch_strides[d] * size;
  }
  const int64_t column_stride =
      matrix.col_stride == 0 || matrix_columns == 1 ? 1 : matrix.col_stride;
  const int64_t row_stride =
      matrix.row_stride == 0 ? matrix_columns * column_stride : matrix.row_stride;
  // Unsigned, because the stride of a single row may be anything.
  const auto row_step = static_cast<int64_t>(static_cast<uint64_t>(row_stride) * size);
  return {data, matrix.type, row_step, column_stride * size};
}

Grid Locator::floats(const gemm8_operand& operand) const {
  return locate_operand(*this, operand, GEMM8_F32);
}

Grid Locator::integers(const gemm8_operand& operand) const {
  return locate_operand(*this, operand, GEMM8_S32);
}

Grid Locator::old_result(const gemm8_output& result) const {
  return matrix(
      {result.data, result.type, result.row_stride, result.col_stride, result.batch_strides},
      columns);
}

Grid Locator::new_result(const gemm8_output& result) const {
  return Locator{batch_index, columns}.old_result(result);
}

}  // namespace gemm8::ref
