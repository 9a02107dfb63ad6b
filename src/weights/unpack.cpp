// Packed weights back to a plain matrix.
#include <algorithm>
#include <array>

#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/problem/arguments.hpp"
#include "src/weights/packed.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kTileDepth = kPanelDepthStep;

// The bytes from one matrix of the output to the next, if no two elements then share an address.
int64_t check_matrix_stride(const gemm8_packed& packed, const View& b) {
  constexpr int64_t kMaxElements = int64_t{1} << 54;
  if (packed.count == 1) return 0;
  const int64_t elements = check_pointer(b.batch_strides, "b.batch_strides");
  const int64_t stride =
      check_range(elements, 1, kMaxElements / packed.count, "b.batch_strides[0]") * size_of(b.type);
  std::array<std::pair<int64_t, int64_t>, 3> steps{
      {{stride, packed.count}, {b.row_stride, packed.k}, {b.col_stride, packed.n}}};
  std::ranges::sort(steps);
  int64_t span = 0;
  for (const auto& [step, count] : steps) {
    if (count > 1 && step <= span) {
      fail(GEMM8_INVALID_ARGUMENT, "b.batch_strides[0] is %ld, so matrices overlap", elements);
    }
    span += step * (count - 1);
  }
  return stride;
}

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

void unpack(const gemm8_packed& packed, const gemm8_output& output) {
  const int64_t k = packed.k;
  const int64_t n = packed.n;
  View b = check_matrix(output, k, n, {packed.type, Type::f32}, "b");
  check_data(b, k, n, "b");
  if (k == 0 || n == 0) return;
  const int64_t matrix_stride = check_matrix_stride(packed, b);
  const std::byte* const start = b.data;
  const std::byte* tile = packed.panels;
  for (int64_t index = 0; index < packed.count; ++index) {
    b.data = start + index * matrix_stride;
    for (int64_t j = 0; j < n; j += kPanelColumns) {
      for (int64_t i = 0; i < k; i += kTileDepth, tile += kTileDepth * kPanelColumns) {
        unpack_tile(packed, tile, index * packed.padded_n() + j, b.from(i, j),
                    std::min(kTileDepth, k - i), std::min<int64_t>(kPanelColumns, n - j));
      }
    }
  }
}

}  // namespace
}  // namespace gemm8::detail

using namespace gemm8::detail;

gemm8_status gemm8_unpack(const gemm8_packed* packed, const gemm8_output* b) {
  return guarded([&] { unpack(check_pointer(packed, "packed"), check_pointer(b, "b")); });
}
