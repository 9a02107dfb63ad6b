// Integer weights as callers hold them (gemm8_code_layout), read a panel's worth at a time.
#pragma once

#include "src/weights/pack.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {

// In every layout, the place of a code in bits is a row's part plus a column's.
class CodeReader {
 public:
  CodeReader(const PackSource& source, int64_t matrix, const int32_t* row_order);

  // Gives the codes of a range of at most 16 columns and kMostSpan rows, made unsigned, and zeros
  // around them. Fails if one is too large for the format.
  void read(int64_t first_row, int rows, int64_t first_column, int columns, Quads& quads) const;

 private:
  int64_t row_at(int64_t place) const { return order_ != nullptr ? order_[place] : place; }
  int64_t row_bit(int64_t place) const;
  int64_t column_bit(int64_t column) const;

  // Each gives the codes as they are stored. The first two take whole panels and whole words.
  template <int kWidth>
  void read_columns(int64_t first_row, int rows, int64_t first_column, Quads& quads) const;
  template <int kColumnsPerWord>
  void read_rows(int64_t first_row, int rows, int64_t first_column, Quads& quads) const;
  void read_each(int64_t first_row, int rows, int64_t first_column, int columns,
                 Quads& quads) const;

  const std::byte* data_;
  const int32_t* order_;
  gemm8_code_layout layout_;
  int bits_, width_;   // of a code, and of the room that it takes
  int bias_, addend_;  // the first is in a code, and the second not yet in the source
  int64_t start_, row_step_, column_step_;  // in bits
};

}  // namespace gemm8::detail
