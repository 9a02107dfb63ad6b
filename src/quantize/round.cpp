#include "src/quantize/round.hpp"

#include <algorithm>
#include <cmath>

#include "src/scalar.hpp"
#include "src/transpose.hpp"
#include "src/vectorized.hpp"

namespace gemm8::detail {
namespace {

// Whatever their layout, the values pass through a tile with contiguous rows.
constexpr int64_t kTileRows = 32;
constexpr int64_t kTileColumns = 64;

// For the columns of a tile. The bounds are those of the type and of `narrow` together.
struct Columns {
  float scales[kTileColumns];
  float shifts[kTileColumns];
  float least[kTileColumns];
  float most[kTileColumns];
};

template <Type kType>
void round_row(const std::byte* __restrict values, int64_t count, const Columns& columns,
               uint8_t* __restrict bytes) {
  for (int64_t j = 0; j < count; ++j) {
    const float steps =
        std::rint(load_float(values + j * size_of(kType), kType) / columns.scales[j]);
    const float shifted = (std::isnan(steps) ? 0 : steps) + columns.shifts[j];
    const float least = columns.least[j];
    const float most = columns.most[j];
    bytes[j] = static_cast<int32_t>(std::min(std::max(shifted, least), most));
  }
}

}  // namespace

void round_to_bytes(const View& values, int64_t rows, int64_t columns, const float* scales,
                    const int32_t* zero_points, const Quantization& how, uint8_t* bytes) {
  const float least = how.type == Type::u8 ? 0 : -128;
  const float reach = how.narrow ? 127 : INFINITY;
  alignas(64) float scratch[kTileRows * kTileColumns];
  const View tile =
      strided_view(scratch, values.type, kTileColumns * sizeof(float), size_of(values.type));
  for (int64_t column = 0; column < columns; column += kTileColumns) {
    const int64_t width = std::min(kTileColumns, columns - column);
    Columns part;
    for (int64_t j = 0; j < width; ++j) {
      part.scales[j] = scales[column + j];
      part.shifts[j] = zero_points == nullptr ? 0 : static_cast<float>(zero_points[column + j]);
      part.least[j] = std::clamp(part.shifts[j] - reach, least, least + 255);
      part.most[j] = std::clamp(part.shifts[j] + reach, least, least + 255);
    }
    for (int64_t row = 0; row < rows; row += kTileRows) {
      const int64_t height = std::min(kTileRows, rows - row);
      copy_block(values.from(row, column), tile, height, width);
      vectorized([&] {
        for (int64_t i = 0; i < height; ++i) {
          uint8_t* to = bytes + (row + i) * columns + column;
          if (tile.type == Type::f32) round_row<Type::f32>(tile.at(i, 0), width, part, to);
          if (tile.type == Type::bf16) round_row<Type::bf16>(tile.at(i, 0), width, part, to);
          if (tile.type == Type::f16) round_row<Type::f16>(tile.at(i, 0), width, part, to);
        }
      });
    }
  }
}

}  // namespace gemm8::detail
