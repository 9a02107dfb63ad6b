#include "src/weights/codes.hpp"

#include <span>

#include "src/base/error.hpp"
#include "src/base/vectorized.hpp"

namespace gemm8::detail {
namespace {

// The four lowest fields of a word, a byte each.
template <int kWidth>
uint32_t spread(uint32_t word) {
  constexpr uint32_t kPair = (1U << 2 * kWidth) - 1, kOne = (1U << kWidth) - 1;
  const uint32_t pairs = (word & kPair) | (word >> 2 * kWidth & kPair) << 16;
  return (pairs & kOne * 0x00010001) | (pairs >> kWidth & kOne * 0x00010001) << 8;
}

}  // namespace

CodeReader::CodeReader(const PackSource& source, int64_t matrix, const int32_t* row_order)
    : data_(source.b.data),
      order_(row_order),
      layout_(source.code_layout),
      bits_(source.shape.grouping.format.bits),
      width_(layout_ == GEMM8_CODES_BYTES ? 8 : bits_),
      bias_(code_bias(source.shape.grouping.format, source.shape.type)),
      addend_(source.has_biased_codes ? 0 : bias_),
      start_(matrix > 0 && source.b.batch_strides != nullptr
                 ? matrix * source.b.batch_strides[0] * width_
                 : 0),
      row_step_(source.b.row_stride * width_),
      column_step_(source.b.col_stride * width_) {}

int64_t CodeReader::row_bit(int64_t place) const {
  const int64_t row = row_at(place);
  const int64_t in_word = layout_ == GEMM8_CODES_GPTQ ? (row * width_ & 31) : 0;
  return start_ + (row - (in_word >> std::countr_zero<unsigned>(width_))) * row_step_ + in_word;
}

int64_t CodeReader::column_bit(int64_t column) const {
  if (layout_ == GEMM8_CODES_GPTQ) return column * 32;
  if (layout_ == GEMM8_CODES_AWQ) return column / 8 * 32 + column % 2 * 16 + column % 8 / 2 * 4;
  return column * column_step_;
}

template <int kWidth>
void CodeReader::read_columns(int64_t first_row, int rows, int64_t first_column,
                              Quads& quads) const {
  constexpr int kQuadsPerWord = 8 / kWidth;
  const std::byte* from = data_ + (row_bit(first_row) + column_bit(first_column)) / 8;
  const int64_t stride = column_bit(1) / 8, word_step = (row_bit(32 / kWidth) - row_bit(0)) / 8;
  for (int quad = 0; quad < rows / kQuad; quad += kQuadsPerWord, from += word_step) {
    Line words;
    for (int j = 0; j < kPanelColumns; ++j) words[j] = load<uint32_t>(from + j * stride);
    for (int i = 0; i < kQuadsPerWord; ++i) {
#pragma GCC unroll 1
      for (int j = 0; j < kPanelColumns; ++j) {
        quads[quad + i][j] = spread<kWidth>(words[j] >> i * kQuad * kWidth);
      }
    }
  }
}

template <int kColumnsPerWord>
void CodeReader::read_rows(int64_t first_row, int rows, int64_t first_column, Quads& quads) const {
  const uint32_t mask = (1U << width_) - 1;
  const int64_t start = column_bit(first_column);
  Line shifts;
  for (int j = 0; j < kPanelColumns; ++j) shifts[j] = column_bit(first_column + j) % 32;
  for (int quad = 0; quad < rows / kQuad; ++quad) {
    Line line{};
    for (int i = 0; i < kQuad; ++i) {
      const uint64_t bit = row_bit(first_row + int64_t{quad} * kQuad + i) + start;
      const uint32_t shift = kColumnsPerWord == 1 ? bit % 32 : 0;
      const std::byte* from = data_ + (bit - shift) / 8;
      Line words;
      for (int j = 0; j < kPanelColumns; j += kColumnsPerWord) {
        std::fill_n(&words[j], kColumnsPerWord, load<uint32_t>(from + j / kColumnsPerWord * 4));
      }
#pragma GCC unroll 1
      for (int j = 0; j < kPanelColumns; ++j) {
        line[j] |= (words[j] >> (shifts[j] + shift) & mask) << 8 * i;
      }
    }
    quads[quad] = line;
  }
}

void CodeReader::read_each(int64_t first_row, int rows, int64_t first_column, int columns,
                           Quads& quads) const {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const int64_t bit = row_bit(first_row + i) + column_bit(first_column + j);
      code_at(quads, i, j) = load<uint8_t>(data_ + bit / 8) >> bit % 8 & ((1 << width_) - 1);
    }
  }
}

void CodeReader::read(int64_t first_row, int rows, int64_t first_column, int columns,
                      Quads& quads) const {
  const bool is_whole = columns == kPanelColumns && rows * width_ % 32 == 0 && start_ % 8 == 0;
  const bool is_gptq = layout_ == GEMM8_CODES_GPTQ && start_ % 32 == 0;
  const bool by_rows = layout_ != GEMM8_CODES_GPTQ && column_step_ == width_ && row_step_ % 8 == 0;
  const bool has_dense_columns =
      layout_ <= GEMM8_CODES_DENSE && row_step_ == width_ && column_step_ % 8 == 0;
  const bool by_columns = (is_gptq || has_dense_columns) && order_ == nullptr;
  const auto addend = static_cast<uint8_t>(addend_), mask = static_cast<uint8_t>((1 << width_) - 1);
  const uint8_t most = vectorized([&, addend, mask, rows] {
    if (is_whole && is_gptq && !by_columns) {
      read_rows<1>(first_row, rows, first_column, quads);
    } else if (is_whole && by_rows) {
      width_ == 8   ? read_rows<4>(first_row, rows, first_column, quads)
      : width_ == 4 ? read_rows<8>(first_row, rows, first_column, quads)
                    : read_rows<16>(first_row, rows, first_column, quads);
    } else if (is_whole && by_columns) {
      width_ == 8   ? read_columns<8>(first_row, rows, first_column, quads)
      : width_ == 4 ? read_columns<4>(first_row, rows, first_column, quads)
                    : read_columns<2>(first_row, rows, first_column, quads);
    } else {
      std::memset(&quads, -addend & mask, sizeof quads);
      read_each(first_row, rows, first_column, columns, quads);
    }
    const auto lines = static_cast<int>(ceil_div(rows, kQuad));
    std::fill(quads.begin() + lines, quads.end(), Line{});
    uint8_t greatest = 0;
    for (uint8_t& code : std::span(&code_at(quads, 0, 0), size_t{1} * lines * kLineBytes)) {
      code = (code + addend) & mask;
      greatest = std::max(greatest, code);
    }
    return greatest;
  });
  for (int i = 0; most >> bits_ != 0 && i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const int code = code_at(quads, i, j);
      if (code >> bits_ == 0) continue;
      fail(GEMM8_INVALID_ARGUMENT,
           "b is %d in row %ld of column %ld; with %d bits it must be from %d to %d",
           bias_ == 0 ? code : static_cast<int8_t>(code - bias_), row_at(first_row + i),
           first_column + j, bits_, -bias_, (1 << bits_) - 1 - bias_);
    }
  }
}

}  // namespace gemm8::detail
