// Turns a fuzzer's bytes into valid operands, each against a guard page, and can then spoil a
// field.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "gemm8/gemm8.h"
#include "tests/support/guarded.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

class Operands {
 public:
  explicit Operands(std::span<const uint8_t> input) : input_(input), random_(between(0, 255)) {}

  // The next choice; `least` once the input is used up. At most 256 values.
  int between(int least, int most) {
    if (input_.empty()) return least;
    const int byte = input_.front();
    input_ = input_.subspan(1);
    return least + byte % (most - least + 1);
  }
  bool one_in(int count) { return between(1, count) == count; }
  template <class T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }

  std::byte* memory(size_t bytes) {
    static std::deque<GuardedMemory> slots;
    if (used_slots_ == slots.size()) slots.emplace_back(size_t{1} << 28);
    return slots[used_slots_++].place(bytes, one_in(4) ? Guard::before : Guard::after);
  }

  // Fills in an input, an output or a matrix operand, for each member of `batch`. Returns its
  // bytes.
  template <class Matrix>
  std::span<std::byte> set_matrix(Matrix& matrix, gemm8_type type, int64_t rows, int64_t columns,
                                  bool by_rows_only = false) {
    const int layout = between(0, by_rows_only ? 1 : 3);
    const int64_t gap = layout == 0 ? 0 : between(0, 9);
    matrix.type = type;
    matrix.col_stride = layout == 2 ? rows + gap : layout == 3 ? 2 : 1;
    matrix.row_stride = layout == 2 ? 1 : columns * matrix.col_stride + gap;
    const int64_t last = (rows - 1) * matrix.row_stride + (columns - 1) * matrix.col_stride;
    may_spoil(matrix.row_stride);
    may_spoil(matrix.col_stride);
    return set_values(matrix, rows * columns == 0 ? 0 : last + 1);
  }

  // Leaves it absent, or gives it one of `forms`, for a result of rows x columns.
  void set_operand(gemm8_operand& operand, bool is_integral, int64_t rows, int64_t columns,
                   std::initializer_list<gemm8_form> forms, bool is_required = false) {
    if (!is_required && !one_in(3)) return;
    operand.form = pick(forms);
    operand.type = is_integral ? between(GEMM8_U8, GEMM8_S32) : one_in(3) ? any_type() : GEMM8_F32;
    may_spoil(operand.form);
    may_spoil(operand.k_group);
    if (operand.form == GEMM8_MATRIX) {
      set_matrix(operand, operand.type, rows, columns);
    } else {
      set_values(operand, operand.form == GEMM8_SCALAR    ? 1
                          : operand.form == GEMM8_PER_ROW ? rows
                                                          : columns);
    }
  }

  gemm8_type any_type() { return between(GEMM8_U8, GEMM8_F16); }
  gemm8_type byte_type() { return between(GEMM8_U8, GEMM8_S8); }
  float parameter() { return static_cast<float>(between(0, 255) - 128) / 32; }

  // Notes a field in which no huge or negative value is valid, if the call uses it at all.
  template <class Integer>
  void may_spoil(Integer& field) {
    spoilers_.emplace_back([this, &field] {
      using Limits = std::numeric_limits<Integer>;
      field = pick(
          {static_cast<Integer>(-1), Limits::min(), Limits::max(), Integer{Limits::max() / 2 + 1}});
    });
  }
  void spoil_one() { spoilers_[between(0, 255) % spoilers_.size()](); }

  // The dimensions that operands made from now on are repeated over.
  std::vector<int64_t> batch;

 private:
  template <class Matrix>
  std::span<std::byte> set_values(Matrix& matrix, int64_t count) {
    constexpr bool kIsOutput = std::is_same_v<Matrix, gemm8_output>;
    std::vector<int64_t>& strides = batch_strides_.emplace_back(batch.size());
    for (size_t dimension = 0; dimension < batch.size(); ++dimension) {
      if (!kIsOutput && one_in(3)) continue;
      strides[dimension] = count;
      count *= batch[dimension];
    }
    const int size = size_of(matrix.type);
    std::byte* data = memory(count * size);
    fill(data, matrix.type, count);
    matrix.data = data;
    matrix.batch_strides = strides.data();
    may_spoil(matrix.type);
    spoilers_.emplace_back([&matrix] { matrix.data = nullptr; });
    return {data, static_cast<size_t>(count * size)};
  }

  // Any bits at all, or extremes, or values of a likely size.
  void fill(std::byte* data, gemm8_type type, int64_t count) {
    const int size = size_of(type);
    const int style = between(0, 7);
    const float magnitude = is_integer(type) ? 200 : pick({2.0F, 1e-4F, 0.02F, 300.0F});
    uint32_t values[61];
    for (uint32_t& value : values) {
      value = random_.bits();
      if (style == 6) value = encode(random_.bits() % 2 == 0 ? -0x1p200 : 0x1p200, type);
      if (style < 6 && size > 1)
        value = encode(random_.real(style < 3 ? 0 : -magnitude, magnitude), type);
    }
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(reinterpret_cast<std::byte*>(&values[random_.bits() % 61]), size,
                  data + i * size);
    }
  }

  std::span<const uint8_t> input_;
  Random random_;
  size_t used_slots_ = 0;
  std::deque<std::vector<int64_t>> batch_strides_;
  std::vector<std::function<void()>> spoilers_;
};

}  // namespace gemm8::test
