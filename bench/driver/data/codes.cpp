#include "bench/driver/data/codes.hpp"

#include <algorithm>
#include <array>

namespace gemm8::driver {
namespace {

// Where each code of a matrix lies, counted in codes.
struct Places {
  gemm8_code_layout layout;
  int64_t per_word;
  const Tensor& b;

  bool has_strides() const { return layout <= GEMM8_CODES_DENSE; }

  int64_t of(int64_t row, int64_t column) const {
    if (has_strides()) return row * b.row_stride + column * b.col_stride;
    if (layout == GEMM8_CODES_GPTQ) {
      return (row / per_word * b.columns + column) * per_word + row % per_word;
    }
    constexpr std::array kAwqNibbles{0, 4, 1, 5, 2, 6, 3, 7};
    return row * b.columns + column / 8 * 8 + kAwqNibbles[column % 8];
  }

  int64_t per_matrix() const {
    if (b.elements() == 0) return 0;
    const int64_t used = of(b.rows - 1, b.columns - 1) + 1;
    return has_strides() ? used : (used + per_word - 1) / per_word * per_word;
  }
};

}  // namespace

void encode_codes(const WeightFormat& format, const Tensor& b, Problem& problem,
                  gemm8_pack_desc& weights) {
  const int64_t width = format.code_layout == GEMM8_CODES_BYTES ? 8 : format.bits;
  const Places places{format.code_layout, 32 / width, b};
  const int64_t step = places.per_matrix();
  const std::span<std::byte> bytes =
      problem.arena.allocate("B's codes", (std::ssize(b.starts) * step * width + 7) / 8);
  std::ranges::fill(bytes, junk_for(b.type));
  const std::byte mask{static_cast<uint8_t>((1 << width) - 1)};
  const int bias = format.has_biased_codes ? 1 << (format.bits - 1) : 0;
  std::vector<int8_t> row(b.columns);
  for (int64_t at = 0; at < std::ssize(b.starts) * b.rows; ++at) {
    const auto [matrix, i] = std::div(at, b.rows);
    b.read_row(matrix, i, row.data());
    for (int64_t j = 0; j < b.columns; ++j) {
      const int64_t bit = (matrix * step + places.of(i, j)) * width;
      const std::byte code = static_cast<std::byte>(row[j] + bias) & mask;
      bytes[bit / 8] = (bytes[bit / 8] & ~(mask << bit % 8)) | code << bit % 8;
    }
  }
  problem.arena.make_read_only(bytes);
  weights.b = {bytes.data(), b.type, places.has_strides() ? b.row_stride : 0,
               places.has_strides() ? b.col_stride : 0,
               problem.strides.emplace_back(1, step).data()};
  weights.code_layout = format.code_layout;
  weights.biased_codes = format.has_biased_codes ? 1 : 0;
}

}  // namespace gemm8::driver
