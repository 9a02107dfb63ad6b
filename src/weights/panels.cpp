#include "src/weights/panels.hpp"

#include <algorithm>
#include <cassert>

#include "src/base/architecture.hpp"
#include "src/base/transpose.hpp"
#include "src/weights/x86/panels.hpp"

namespace gemm8::detail {
namespace {

// A tile is 64 K values of one panel. Here each of its columns is contiguous.
using Tile = std::byte[kPanelColumns][kPanelDepthStep];

template <class Byte>
void add_column_sums(const Tile& tile, int32_t* sums) {
  for (int64_t j = 0; j < kPanelColumns; ++j) {
    auto sum = static_cast<uint32_t>(sums[j]);
    for (const std::byte value : tile[j]) sum += static_cast<Byte>(value);
    sums[j] = static_cast<int32_t>(sum);
  }
}

void pack_tile(const View& b, int64_t depth, int64_t width, std::byte* to, int32_t* sums) {
  alignas(kLineBytes) Tile tile = {};
  copy_block(b, strided_view(tile, b.type, 1, kPanelDepthStep), depth, width);
  // With a quad as one element, the rest is a transposition.
  copy_block(strided_view(tile, Type::s32, kQuad, kPanelDepthStep),
             strided_view(to, Type::s32, kLineBytes, kQuad), kPanelDepthStep / kQuad,
             kPanelColumns);
  if (sums == nullptr) return;
  b.type == Type::u8 ? add_column_sums<uint8_t>(tile, sums) : add_column_sums<int8_t>(tile, sums);
}

}  // namespace

void pack_panels(const View& b, int64_t k, int64_t n, std::byte* panels, int32_t* column_sums,
                 [[maybe_unused]] Isa isa) {
  assert(is_byte(b.type) && reinterpret_cast<uintptr_t>(panels) % kLineBytes == 0);
  if (column_sums != nullptr) std::fill_n(column_sums, round_up(n, kPanelColumns), 0);
  if constexpr (kIsX86) {
    if (row_of(isa).lanes == 16 && (b.row_stride == 1 || b.col_stride == 1)) {
      return pack_panels_with_avx512(b, k, n, panels, column_sums);
    }
    if (isa != Isa::portable) return pack_panels_with_avx2(b, k, n, panels, column_sums);
  }
  for (int64_t j = 0; j < n; j += kPanelColumns) {
    for (int64_t i = 0; i < k; i += kPanelDepthStep, panels += sizeof(Tile)) {
      pack_tile(b.from(i, j), std::min<int64_t>(kPanelDepthStep, k - i),
                std::min<int64_t>(kPanelColumns, n - j), panels,
                column_sums == nullptr ? nullptr : column_sums + j);
    }
  }
}

}  // namespace gemm8::detail
