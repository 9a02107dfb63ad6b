// Any operand of a descriptor, seen as a matrix that may repeat along its rows or columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::ref {

struct Grid {
  const std::byte* data = nullptr;  // null if the operand is absent
  gemm8_type type = 0;
  int64_t row_step = 0;  // in bytes
  int64_t column_step = 0;

  explicit operator bool() const { return data != nullptr; }

  // Part of a row, converted to T: float, double, int32_t or int16_t.
  template <class T>
  void read(int64_t row, int64_t column, int64_t count, T* values, T if_absent = 0) const;

  template <class T>
  T at(int64_t row, int64_t column, T if_absent = 0) const {
    T value{};
    read(row, column, 1, &value, if_absent);
    return value;
  }

  Grid transposed() const { return {data, type, column_step, row_step}; }
  Grid from_row(int64_t row) const { return transposed().from_column(row).transposed(); }
  Grid from_column(int64_t column) const {
    return {data != nullptr ? data + column * column_step : nullptr, type, row_step, column_step};
  }
};

template <class T>
Grid grid_over(const std::vector<T>& values, gemm8_type type, int64_t row_stride,
               int64_t column_stride) {
  constexpr int64_t kSize = sizeof(T);
  return {reinterpret_cast<const std::byte*>(values.data()), type, row_stride * kSize,
          column_stride * kSize};
}

// Finds the operands of one member of a batch, as they were before the call.
struct Locator {
  std::span<const int64_t> batch_index;
  int64_t columns = 0;  // of the result
  const void* output = nullptr;
  const void* output_before = nullptr;

  Grid matrix(const gemm8_matrix& matrix, int64_t matrix_columns) const;
  Grid floats(const gemm8_operand& operand) const;
  Grid integers(const gemm8_operand& operand) const;
  Grid old_result(const gemm8_output& result) const;
  Grid new_result(const gemm8_output& result) const;
};

}  // namespace gemm8::ref
