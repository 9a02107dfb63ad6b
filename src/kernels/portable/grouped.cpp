// The family for grouped weights in plain C++. It defines their chain of roundings.
#include <cmath>

#include "src/base/vectorized.hpp"
#include "src/kernels/portable/epilogue.hpp"
#include "src/kernels/span_rows.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {
namespace {

using PanelSums = std::array<int32_t, kPanelColumns>;

// The values of B at the four places of a quad, with z added, for every column.
Line load_values(const GroupFormat& format, const std::byte* slice, int quad) {
  const uint32_t flip = format.scale_type == ScaleType::none ? 0x01010101U * format.zero_point : 0;
  Line words;
  for (int j = 0; j < kPanelColumns; ++j) words[j] = load_quad(format, slice, quad, j) ^ flip;
  if (format.table != CodeTable::none) {
    const std::array<uint8_t, 16> table = values_of(format.table);
    for (uint8_t& code : std::span(reinterpret_cast<uint8_t*>(&words), sizeof words)) {
      code = table[code];
    }
  }
  return words;
}

// Adds (a - za) * (T[q] + z) for the K values at `first` of a link and at `place` of their span,
// and returns the sum of those a - za.
int32_t add_quad(const SpanRow& row, const std::byte* a, int first, const std::byte* b, int place,
                 PanelSums& sums) {
  const GroupFormat& format = row.format;
  const Line words = load_values(format, b + place / kMostSliceDepth * format.slice_bytes(),
                                 place % kMostSliceDepth / kQuad);
  const std::byte* values = a + row.value_offset(first);
  int32_t total = 0;
  for (int i = 0; i < kQuad; ++i) {
    int32_t factor = load_integer(values + i, Type::s8);
    if (format.a_has_zero_points) {
      factor -=
          load<int32_t>(a + row.zero_point_offset()) * load<int8_t>(values + row.ones_offset() + i);
    }
    total += factor;
#pragma GCC unroll 1
    for (int j = 0; j < kPanelColumns; ++j) {
      sums[j] += factor * static_cast<int32_t>(words[j] >> 8 * i & 0xFF);
    }
  }
  return total;
}

// The link `a` begins at `start` of the span `b`.
void add_link(const SpanRow& row, const std::byte* a, const std::byte* b, int start, float* x) {
  const GroupFormat& format = row.format;
  const bool has_subs = format.sub_block != 0;
  PanelSums products{}, offsets{};
  for (int first = 0; first < format.link(); first += row.term_depth()) {
    const int place = start + first;
    const std::byte* slice = b + place / kMostSliceDepth * format.slice_bytes();
    const int sub = has_subs ? place % kMostSliceDepth / format.sub_block : 0;
    PanelSums sums{};
    int32_t total = 0;
    for (int i = 0; i < row.term_depth(); i += kQuad) {
      total += add_quad(row, a, first + i, b, place + i, sums);
    }
    for (int j = 0; j < kPanelColumns; ++j) {
      const int z = format.has_zero_points ? load<uint8_t>(b + format.zero_points_offset() + j)
                                           : format.zero_point;
      products[j] += (has_subs ? load_sub_scale(format, slice, sub, j) : 1) * (sums[j] - z * total);
      if (!format.has_offsets) continue;
      offsets[j] += (has_subs ? load_sub_offset(format, slice, sub, j) : 1) * total;
    }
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
        for (int64_t i = 0; i < factors.depth; ++i, b += row.format.span_bytes()) {
          for (int start = 0; start < row.format.span(); start += row.format.link()) {
            add_link(row, a, b, start, x.data());
            a += row.link_bytes();
          }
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
                                               .a = span_row_packer<false>(),
                                               .corrections = kSpanCorrections,
                                               .portable_kernel = multiply};

}  // namespace gemm8::detail
