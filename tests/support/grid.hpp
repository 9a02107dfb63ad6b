// A matrix of values, any top left corner of which can be laid out against a guard page.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/guarded.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

struct Corner {
  int64_t rows, columns;
  Guard guard;

  bool operator==(const Corner&) const = default;
};

class Grid {
 public:
  // A corner has `padding` unused elements between its rows, or between its columns.
  Grid(gemm8_type type, int64_t rows, int64_t columns, bool by_columns = false,
       int64_t padding = 0);

  double get(int64_t i, int64_t j) const { return load(&values_[offset(i, j)], type_); }
  void set(int64_t i, int64_t j, double value) { store(&values_[offset(i, j)], type_, value); }
  // Random values: whole numbers, unless the type is f32.
  void fill(Random& random, float least, float most);

  // Copies of the values. The latest is reused, so set() them all first.
  gemm8_matrix input(const Corner& corner);
  gemm8_operand operand(const Corner& corner, gemm8_form form);

  // Room for the values, filled with something else.
  gemm8_output output(const Corner& corner);
  // Whether the latest output now holds the values, with its padding as it was.
  testing::AssertionResult output_matches() const;

 private:
  struct Lines {
    std::byte* data;
    int64_t count, bytes, stride;
  };

  size_t offset(int64_t i, int64_t j) const {
    return (by_columns_ ? j * length_ + i : i * length_ + j) * size_of(type_);
  }
  const std::byte* values_of(int64_t line) const {
    return &values_[line * length_ * size_of(type_)];
  }
  int64_t watched_padding(int64_t line) const;
  gemm8_output lay_out(const Corner& corner, bool with_values);

  gemm8_type type_;
  bool by_columns_;
  int64_t length_;  // of a line of values_
  int64_t padding_;
  std::vector<std::byte> values_;
  GuardedMemory memory_;
  Corner corner_{-1, -1, Guard::after};
  Lines lines_{};
};

}  // namespace gemm8::test
