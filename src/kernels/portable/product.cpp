#include "src/kernels/portable/product.hpp"

#include <algorithm>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/kernels/blocking.hpp"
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

void multiply(const KernelArgs* args) {
  const KernelKey& key = *args->key;
  const Factors& factors = args->factors;
  for_each_piece(*args, [&](const RowPiece& piece, Lanes& sums) {
    sums = {};
    if (factors.partial.data != nullptr) load_lanes(factors.partial, Type::s32, piece, sums);
    for (int first = 0; factors.depth > 0 && first < piece.count; first += kPanelColumns) {
      add_panel_products(factors.a.data + piece.row * factors.a.row_stride, key.a_type,
                         factors.b + (piece.column + first) / kPanelColumns * factors.panel_stride,
                         key.b_type, factors.depth * kQuad, sums.bits + first);
    }
  });
}

double nanoseconds(const Shape& shape, Isa isa) {
  return padded_products(shape, kPanelColumns, kQuad) / tuning::products_per_nanosecond(isa) +
         static_cast<double>(shape.m) / tuning::kPortableRows + preparing_nanoseconds(shape);
}

}  // namespace

void add_panel_products(const std::byte* a, Type a_type, const std::byte* panel, Type b_type,
                        int64_t depth, uint32_t* sums) {
  vectorized([&] {
    if (b_type == Type::s8) return add_products<int32_t>(a, a_type, panel, depth, sums);
    add_products<uint32_t>(a, a_type, panel, depth, sums);
  });
}

extern constexpr KernelFamily kPortable{.name = "portable",
                                        .isas = {Isa::portable},
                                        .nanoseconds = nanoseconds,
                                        .tile =
                                            [](const Shape&, Isa, int64_t) {
                                              return TileShape{1, kStripColumns, kQuad};
                                            },
                                        .blocks = panel_blocks,
                                        .portable_kernel = multiply};

}  // namespace gemm8::detail
