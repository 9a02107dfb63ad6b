#include "src/kernels/portable/kernel.hpp"

#include <algorithm>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/kernels/portable/epilogue.hpp"

namespace gemm8::detail {
namespace {

// A column's quad is one 32-bit word, so the loop over columns vectorizes.
template <class Weight>
void add_products(const std::byte* a, Type a_type, const std::byte* panel, int64_t depth,
                  uint32_t* sums) {
  uint32_t totals[kPanelColumns];
  std::memcpy(totals, sums, sizeof totals);
  for (int64_t k = 0; k < depth; k += kQuad, panel += kLineBytes) {
    int32_t factors[kQuad];
    for (int i = 0; i < kQuad; ++i)
      factors[i] = k + i < depth ? load_integer(a + k + i, a_type) : 0;
#pragma GCC unroll 1
    for (int j = 0; j < kPanelColumns; ++j) {
      const auto quad = load<uint32_t>(panel + j * int64_t{kQuad});
      for (int i = 0; i < kQuad; ++i) {
        const auto top = static_cast<Weight>(quad << (24 - 8 * i));
        totals[j] += factors[i] * static_cast<int32_t>(top >> 24);
      }
    }
  }
  std::memcpy(sums, totals, sizeof totals);
}

void add_taps(const KernelArgs& args, const std::byte* taps, const RowPiece& piece, Lanes& sums) {
  for (int64_t tap = 0; tap < args.depth; ++tap) {
    const auto* pixel = load<const std::byte*>(taps + tap * sizeof(void*));
    for (int i = 0; i < piece.count; ++i) {
      const int64_t column = piece.column + i;
      const std::byte* line =
          args.b + column / kPanelColumns * args.panel_stride + tap * kLineBytes;
      sums.bits[i] += load_integer(pixel + column, args.key->a_type) *
                      load<int16_t>(line + column % kPanelColumns * 4);
    }
  }
}

void find_sums(const KernelArgs& args, const RowPiece& piece, Lanes& sums) {
  const KernelKey& key = *args.key;
  sums = {};
  if (args.partial.data != nullptr) load_lanes(args.partial, Type::s32, piece, sums);
  if (args.depth == 0) return;
  const std::byte* a = args.a.data + piece.row * args.a.row_stride;
  if (key.method == Method::depthwise) return add_taps(args, a, piece, sums);
  for (int first = 0; first < piece.count; first += kPanelColumns) {
    const std::byte* panel = args.b + (piece.column + first) / kPanelColumns * args.panel_stride;
    add_panel_products(a, key.a_type, panel, key.b_type, args.depth * kQuad, sums.bits + first);
  }
}

}  // namespace

void add_panel_products(const std::byte* a, Type a_type, const std::byte* panel, Type b_type,
                        int64_t depth, uint32_t* sums) {
  vectorized([&] {
    if (b_type == Type::s8) return add_products<int32_t>(a, a_type, panel, depth, sums);
    add_products<uint32_t>(a, a_type, panel, depth, sums);
  });
}

void portable_kernel(const KernelArgs* args) {
  const KernelKey& key = *args->key;
  for (int64_t column = args->column_begin; column < args->column_end; column += Lanes::kCount) {
    const auto count =
        static_cast<int>(std::min<int64_t>(Lanes::kCount, args->column_end - column));
    for (int64_t row = args->row_begin; row < args->row_end; ++row) {
      const RowPiece piece{row, column, count};
      Lanes x;
      if (key.method == Method::pass) {
        load_lanes(args->a, key.a_type, piece, x);
      } else {
        find_sums(*args, piece, x);
      }
      finish_lanes(key.program, 0, args->operands.data(), piece, x);
    }
  }
}

}  // namespace gemm8::detail
