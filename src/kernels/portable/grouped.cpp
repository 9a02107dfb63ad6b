// The family for grouped weights in plain C++. It defines their chain of roundings.
#include <cmath>

#include "src/base/vectorized.hpp"
#include "src/kernels/portable/epilogue.hpp"
#include "src/kernels/span_rows.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {
namespace {

using PanelSums = std::array<int32_t, kPanelColumns>;

// Adds a * (T[q] + z) for one quad of a slice, and returns the sum of those a.
int32_t add_quad(const GroupFormat& format, const std::byte* a, const std::byte* slice, int quad,
                 PanelSums& sums) {
  uint32_t words[kPanelColumns];
  for (int j = 0; j < kPanelColumns; ++j) words[j] = load_quad(format, slice, quad, j);
  if (format.table != CodeTable::none) {
    const std::array<uint8_t, 16> table = values_of(format.table);
    for (uint8_t& code : std::span(reinterpret_cast<uint8_t*>(words), sizeof words)) {
      code = table[code];
    }
  }
  int32_t total = 0;
  for (int i = 0; i < kQuad; ++i) {
    const int32_t factor = load_integer(a + (quad * kQuad + i), Type::s8);
    total += factor;
#pragma GCC unroll 1
    for (int j = 0; j < kPanelColumns; ++j) {
      sums[j] += factor * static_cast<int32_t>(words[j] >> 8 * i & 0xFF);
    }
  }
  return total;
}

void add_span(const SpanRow& row, const std::byte* a, const std::byte* b, float* x) {
  const GroupFormat& format = row.format;
  const bool has_subs = format.sub_block != 0;
  const int quads = (has_subs ? format.sub_block : format.slice_depth()) / kQuad;
  PanelSums products{}, offsets{};
  const std::byte* values = a;
  const std::byte* slice = b;
  for (int index = 0; index < format.slices(); ++index) {
    for (int sub = 0; sub < std::max(format.sub_blocks_per_slice(), 1); ++sub) {
      PanelSums sums{};
      int32_t total = 0;
      for (int i = 0; i < quads; ++i)
        total += add_quad(format, values, slice, sub * quads + i, sums);
      for (int j = 0; j < kPanelColumns; ++j) {
        const int z = format.has_zero_points ? load<uint8_t>(b + format.zero_points_offset() + j)
                                             : format.zero_point;
        products[j] +=
            (has_subs ? load_sub_scale(format, slice, sub, j) : 1) * (sums[j] - z * total);
        if (!format.has_offsets) continue;
        offsets[j] += (has_subs ? load_sub_offset(format, slice, sub, j) : 1) * total;
      }
    }
    values += row.slice_bytes();
    slice += format.slice_bytes();
  }
  const auto a_scale = load<float>(a + row.scale_offset());
  for (int j = 0; j < kPanelColumns; ++j) {
    const std::byte* column = b + ptrdiff_t{j} * format.scale_size();
    const float d = load_scale(column + format.scales_offset(), format.scale_type);
    x[j] = std::fma(static_cast<float>(products[j]), a_scale * d, x[j]);
    if (!format.has_offsets) continue;
    const float e = load_scale(column + format.offsets_offset(), format.scale_type);
    x[j] = std::fma(a_scale * static_cast<float>(offsets[j]), e, x[j]);
  }
}

void multiply(const KernelArgs* args) {
  const SpanRow row{args->key->groups};
  const Factors& factors = args->factors;
  for_each_piece(*args, [&](const RowPiece& piece, Lanes& lanes) {
    lanes = {};
    if (factors.partial.data != nullptr) load_lanes(factors.partial, Type::s32, piece, lanes);
    for (int first = 0; factors.depth > 0 && first < piece.count; first += kPanelColumns) {
      const std::byte* a = factors.a.data + piece.row * factors.a.row_stride;
      const std::byte* b =
          factors.b + (piece.column + first) / kPanelColumns * factors.panel_stride;
      auto x = load<std::array<float, kPanelColumns>>(lanes.bits + first);
      vectorized([&, row] {
        for (int64_t i = 0; i < factors.depth; ++i) {
          add_span(row, a + i * row.span_bytes(), b + i * row.format.span_bytes(), x.data());
        }
      });
      store(lanes.bits + first, x);
    }
  });
}

TileShape tile(const Shape& shape, Isa /*isa*/, int64_t /*rows*/) {
  return {1, kStripColumns, shape.groups.span()};
}

}  // namespace

extern constexpr KernelFamily kPortableGrouped{.name = "portable_grouped",
                                               .isas = {Isa::portable},
                                               .takes_groups = true,
                                               .nanoseconds = span_nanoseconds,
                                               .tile = tile,
                                               .blocks = span_blocks,
                                               .a = kSpanRows<false>,
                                               .portable_kernel = multiply};

}  // namespace gemm8::detail
