#include "src/weights/unpack.hpp"

#include <algorithm>

#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kTileDepth = kPanelDepthStep;

// `column` counts through the arrays of all the matrices.
void unpack_tile(const gemm8_packed& packed, const std::byte* tile, int64_t column, const View& to,
                 int64_t depth, int64_t width) {
  std::byte bytes[kPanelColumns][kTileDepth];
  copy_block(strided_view(tile, Type::s32, kLineBytes, kQuad),
             strided_view(bytes, Type::s32, kQuad, kTileDepth), kTileDepth / kQuad, kPanelColumns);
  if (to.type != Type::f32) {
    copy_block(strided_view(bytes, packed.type, 1, kTileDepth), to, depth, width);
    return;
  }
  float values[kPanelColumns][kTileDepth];
  for (int64_t j = 0; j < width; ++j) {
    const float scale = packed.scales == nullptr ? 1 : packed.scales[column + j];
    const int64_t zero_point = packed.zero_points == nullptr ? 0 : packed.zero_points[column + j];
    for (int64_t i = 0; i < depth; ++i) {
      values[j][i] =
          static_cast<float>(load_integer(&bytes[j][i], packed.type) - zero_point) * scale;
    }
  }
  copy_block(strided_view(values, Type::f32, sizeof(float), sizeof values[0]), to, depth, width);
}

}  // namespace

void unpack(const gemm8_packed& packed, const UnpackTarget& target) {
  const int64_t k = packed.k;
  const int64_t n = packed.n;
  if (k == 0 || n == 0) return;
  View b = target.b;
  const std::byte* tile = packed.panels;
  for (int64_t index = 0; index < packed.count; ++index) {
    b.data = target.b.data + index * target.matrix_stride;
    for (int64_t j = 0; j < n; j += kPanelColumns) {
      for (int64_t i = 0; i < k; i += kTileDepth, tile += kTileDepth * kPanelColumns) {
        unpack_tile(packed, tile, index * packed.padded_n() + j, b.from(i, j),
                    std::min(kTileDepth, k - i), std::min<int64_t>(kPanelColumns, n - j));
      }
    }
  }
}

}  // namespace gemm8::detail
