// Masked loads give zeros past the edges of B, so the edges need no path of their own.
#include <algorithm>

#include "src/base/x86/quads.hpp"
#include "src/weights/x86/panels.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kBandDepth = 16;  // the rows of a B by rows that are read side by side

GEMM8_AVX512 __mmask64 first_lanes(int64_t count) {
  return _bzhi_u64(~0ULL, std::clamp<int64_t>(count, 0, kLineBytes));
}

GEMM8_AVX512 __m512i add_quads(__m512i sums, __m512i quads, Type type) {
  const __m512i ones = _mm512_set1_epi8(1);
  return type == Type::u8 ? _mm512_dpbusd_epi32(sums, quads, ones)
                          : _mm512_dpbusd_epi32(sums, ones, quads);
}

GEMM8_AVX512 void add_to(int32_t* sums, __m512i more) {
  _mm512_storeu_si512(sums, _mm512_add_epi32(_mm512_loadu_si512(sums), more));
}

// One band of up to four panels.
template <bool kIsWhole>
[[gnu::always_inline]] GEMM8_AVX512 void pack_strip(const View& b, int64_t row, int64_t column,
                                                    int64_t k, int64_t n, std::byte* to,
                                                    int32_t* sums) {
  // Moving groups of four columns beforehand makes each vector of quads one panel's.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const __mmask64 columns = first_lanes(n - column);
  __m512i totals[4] = {};
#pragma GCC unroll 4
  for (int64_t quad = 0; quad < kBandDepth; quad += kQuad) {
    __m512i lines[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < kQuad; ++i) {
      const int64_t at = row + quad + i;
      const std::byte* from =
          b.data + (kIsWhole ? at : std::min(at, k - 1)) * b.row_stride + column;
      // No hardware prefetcher follows the short rows of a block.
      if (kIsWhole) __builtin_prefetch(from + kBandDepth * b.row_stride + kLineBytes - 1, 0, 2);
      lines[i] = _mm512_permutexvar_epi32(
          order, kIsWhole ? _mm512_loadu_si512(from)
                          : _mm512_maskz_loadu_epi8(at < k ? columns : 0, from));
    }
    interleave_rows(lines);
#pragma GCC unroll 4
    for (int64_t panel = 0; panel < 4; ++panel) {
      if (!kIsWhole && column + panel * kPanelColumns >= n) break;
      _mm512_store_si512(to + panel * panel_bytes(k) + quad * kPanelColumns, lines[panel]);
      if (sums != nullptr) totals[panel] = add_quads(totals[panel], lines[panel], b.type);
    }
  }
#pragma GCC unroll 4
  for (int64_t panel = 0; panel < 4; ++panel) {
    const int64_t first = column + panel * kPanelColumns;
    if (sums != nullptr && (kIsWhole || first < n)) add_to(sums + first, totals[panel]);
  }
}

GEMM8_AVX512 void pack_by_rows(const View b, int64_t k, int64_t n, std::byte* panels,
                               int32_t* sums) {
  for (int64_t row = 0; row < round_up(k, kPanelDepthStep); row += kBandDepth) {
    for (int64_t column = 0; column < n; column += kLineBytes) {
      std::byte* to = panels + column / kPanelColumns * panel_bytes(k) + row * kPanelColumns;
      row + kBandDepth <= k&& column + kLineBytes <= n
          ? pack_strip<true>(b, row, column, k, n, to, sums)
          : pack_strip<false>(b, row, column, k, n, to, sums);
    }
  }
}

// 64 values of each of 16 columns are a square of quads, which is transposed.
GEMM8_AVX512 void pack_by_columns(const View b, int64_t k, int64_t n, std::byte* to,
                                  int32_t* sums) {
  for (int64_t column = 0; column < n; column += kPanelColumns) {
    __m512i totals[4] = {};
    for (int64_t row = 0; row < k;
         row += kPanelDepthStep, to += kPanelColumns * int64_t{kLineBytes}) {
      const __mmask64 rows = first_lanes(k - row);
      const bool is_whole = row + kPanelDepthStep <= k && column + kPanelColumns <= n;
      __m512i square[kPanelColumns];
#pragma GCC unroll 16
      for (int64_t j = 0; j < kPanelColumns; ++j) {
        square[j] = is_whole ? _mm512_loadu_si512(b.data + row + (column + j) * b.col_stride)
                             : _mm512_maskz_loadu_epi8(column + j < n ? rows : 0,
                                                       b.at(row, std::min(column + j, n - 1)));
      }
#pragma GCC unroll 4
      for (int j = 0; j < kPanelColumns; j += 4) transpose_lanes(square + j);
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        __m512i lines[] = {square[i], square[4 + i], square[8 + i], square[12 + i]};
        transpose_quarters(lines);
#pragma GCC unroll 4
        for (int64_t j = 0; j < 4; ++j) {
          _mm512_store_si512(to + (4 * j + i) * kLineBytes, lines[j]);
          if (sums != nullptr) totals[j] = add_quads(totals[j], lines[j], b.type);
        }
      }
    }
    if (sums == nullptr) continue;
    add_to(sums + column, _mm512_add_epi32(_mm512_add_epi32(totals[0], totals[1]),
                                           _mm512_add_epi32(totals[2], totals[3])));
  }
}

}  // namespace

void pack_panels_with_avx512(const View& b, int64_t k, int64_t n, std::byte* panels,
                             int32_t* column_sums) {
  (b.row_stride == 1 ? pack_by_columns : pack_by_rows)(b, k, n, panels, column_sums);
}

}  // namespace gemm8::detail
