#include "tests/support/grid.hpp"

#include <algorithm>
#include <cstring>

namespace gemm8::test {
namespace {

constexpr std::byte kFiller{0xA5};

}  // namespace

Grid::Grid(gemm8_type type, int64_t rows, int64_t columns, bool by_columns, int64_t padding)
    : type_(type),
      by_columns_(by_columns),
      length_(by_columns ? rows : columns),
      padding_(padding),
      values_(rows * columns * size_of(type) + 1),
      memory_((by_columns ? columns : rows) * (length_ + padding) * size_of(type)) {}

void Grid::fill(Random& random, float least, float most) {
  const int size = size_of(type_);
  for (size_t at = 0; at + 1 < values_.size(); at += size) {
    if (size == 1) {
      values_[at] = static_cast<std::byte>(random.between(least, most));
    } else {
      store(&values_[at], type_,
            type_ == GEMM8_F32 ? double{random.real(least, most)} : random.between(least, most));
    }
  }
}

// The padding may be gigabytes, so only its start is filled and checked.
int64_t Grid::watched_padding(int64_t line) const {
  return line + 1 == lines_.count ? 0 : std::min<int64_t>(lines_.stride - lines_.bytes, 256);
}

gemm8_output Grid::lay_out(const Corner& corner, bool with_values) {
  const int64_t length = by_columns_ ? corner.rows : corner.columns;
  const int64_t ld = length + padding_;
  if (corner != corner_ || !with_values) {
    corner_ = corner;
    lines_.count = length == 0 ? 0 : by_columns_ ? corner.columns : corner.rows;
    lines_.bytes = length * size_of(type_);
    lines_.stride = ld * size_of(type_);
    const int64_t span = lines_.count == 0 ? 0 : (lines_.count - 1) * lines_.stride + lines_.bytes;
    lines_.data = memory_.place(span, corner.guard);
    for (int64_t line = 0; line < lines_.count; ++line) {
      std::byte* start = lines_.data + line * lines_.stride;
      const int64_t copied = with_values ? lines_.bytes : 0;
      std::copy_n(values_of(line), copied, start);
      std::fill_n(start + copied, lines_.bytes - copied + watched_padding(line), kFiller);
    }
  }
  return {lines_.data, type_, by_columns_ ? 1 : ld, by_columns_ ? ld : 1};
}

gemm8_matrix Grid::input(const Corner& corner) {
  const gemm8_output laid = lay_out(corner, true);
  return {laid.data, type_, laid.row_stride, laid.col_stride};
}

gemm8_operand Grid::operand(const Corner& corner, gemm8_form form) {
  if (form == GEMM8_PER_ROW) return {input({corner.rows, 1, corner.guard}).data, type_, form};
  if (form == GEMM8_PER_COLUMN) return {input({1, corner.columns, corner.guard}).data, type_, form};
  const gemm8_matrix laid = input(corner);
  return {laid.data, type_, form, laid.row_stride, laid.col_stride};
}

gemm8_output Grid::output(const Corner& corner) { return lay_out(corner, false); }

testing::AssertionResult Grid::output_matches() const {
  for (int64_t line = 0; line < lines_.count; ++line) {
    const std::byte* start = lines_.data + line * lines_.stride;
    const std::byte* end = start + lines_.bytes;
    if (std::memcmp(start, values_of(line), lines_.bytes) != 0) {
      const int64_t at =
          (std::mismatch(start, end, values_of(line)).first - start) / size_of(type_);
      const int64_t i = by_columns_ ? at : line;
      const int64_t j = by_columns_ ? line : at;
      return testing::AssertionFailure()
             << "C[" << i << ", " << j << "] is " << load(start + at * size_of(type_), type_)
             << ", not " << get(i, j);
    }
    if (std::count(end, end + watched_padding(line), kFiller) != watched_padding(line)) {
      return testing::AssertionFailure() << "a write to the padding after line " << line << " of C";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace gemm8::test
