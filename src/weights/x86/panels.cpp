#include "src/weights/x86/panels.hpp"

#include <algorithm>
#include <cstring>

#include "src/base/transpose.hpp"
#include "src/base/x86/simd.hpp"

namespace gemm8::detail {
namespace {

// A tile is 64 K values of one panel: 16 lines, which follow one another.
constexpr int64_t kTileDepth = kPanelDepthStep;
constexpr int64_t kTileBytes = kTileDepth * kPanelColumns;
constexpr int64_t kHalfLine = kLineBytes / 2;

// The panels whose columns share a cache line of a row-major B.
constexpr int64_t kStripPanels = 4;
// The rows that are read side by side. Eight fit the ways of one L1 set, which is where a
// power-of-two stride puts them all.
constexpr int64_t kBandDepth = 8;

enum class Sums { none, of_u8, of_s8 };

[[gnu::target("avx2")]] __m256i load_halves(const std::byte* low, const std::byte* high) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(high),
                             reinterpret_cast<const __m128i*>(low));
}

// Stores the quads of eight columns, and adds each pair of bytes to a 16-bit sum.
template <Sums kSums>
[[gnu::target("avx2")]] void put_quads(std::byte* to, __m256i quads, __m256i& pair_sums) {
  _mm256_store_si256(reinterpret_cast<__m256i*>(to), quads);
  if constexpr (kSums != Sums::none) {
    const __m256i ones = _mm256_set1_epi8(1);
    pair_sums =
        _mm256_add_epi16(pair_sums, kSums == Sums::of_u8 ? _mm256_maddubs_epi16(quads, ones)
                                                         : _mm256_maddubs_epi16(ones, quads));
  }
}

template <Sums kSums>
[[gnu::target("avx2")]] void add_to_sums(int32_t* sums, int64_t column, __m256i pair_sums) {
  if constexpr (kSums != Sums::none) {
    const __m256i more = _mm256_madd_epi16(pair_sums, _mm256_set1_epi16(1));
    store_32(sums + column, _mm256_add_epi32(load_32(sums + column), more));
  }
}

// One band each of kPanels neighbouring panels, from contiguous rows. A vector of a row covers two
// panels, one in each half.
template <Sums kSums, int64_t kPanels>
[[gnu::target("avx2")]] void pack_rows(const std::byte* from, int64_t stride, std::byte* to,
                                       int64_t panel_stride, int32_t* sums) {
  __m256i pair_sums[2 * kPanels];
#pragma GCC unroll 8
  for (__m256i& sum : pair_sums) sum = _mm256_setzero_si256();
#pragma GCC unroll 1
  for (int64_t row = 0; row < kBandDepth; row += kQuad) {
#pragma GCC unroll 2
    for (int64_t panel = 0; panel < kPanels; panel += 2) {
      __m256i rows[kQuad];
#pragma GCC unroll 4
      for (int64_t i = 0; i < kQuad; ++i) {
        const std::byte* source = from + (row + i) * stride + panel * kPanelColumns;
        rows[i] = kPanels == 1 ? load_halves(source, source) : load_32(source);
      }
      const __m256i first[] = {_mm256_unpacklo_epi8(rows[0], rows[1]),
                               _mm256_unpackhi_epi8(rows[0], rows[1])};
      const __m256i second[] = {_mm256_unpacklo_epi8(rows[2], rows[3]),
                                _mm256_unpackhi_epi8(rows[2], rows[3])};
#pragma GCC unroll 2
      for (int64_t half = 0; half < 2; ++half) {
        const __m256i left = _mm256_unpacklo_epi16(first[half], second[half]);
        const __m256i right = _mm256_unpackhi_epi16(first[half], second[half]);
        std::byte* line = to + panel * panel_stride + row * kPanelColumns + half * kHalfLine;
        __m256i* sum = &pair_sums[2 * panel + half];
        put_quads<kSums>(line, _mm256_permute2x128_si256(left, right, 0x20), sum[0]);
        if constexpr (kPanels > 1) {
          put_quads<kSums>(line + panel_stride, _mm256_permute2x128_si256(left, right, 0x31),
                           sum[2]);
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t half = 0; half < 2 * kPanels; ++half)
    add_to_sums<kSums>(sums, half * 8, pair_sums[half]);
}

// One tile from contiguous columns: 4 x 4 transposes of quads, in both halves of a vector.
template <Sums kSums>
[[gnu::target("avx2")]] void pack_columns(const std::byte* from, int64_t stride, std::byte* to,
                                          int32_t* sums) {
  for (int64_t half = 0; half < 2; ++half) {
    __m256i pair_sums = _mm256_setzero_si256();
    for (int64_t depth = 0; depth < kTileDepth; depth += 16) {
      const std::byte* source = from + half * 8 * stride + depth;
      __m256i columns[4];
#pragma GCC unroll 4
      for (int64_t j = 0; j < 4; ++j) {
        columns[j] = load_halves(source + j * stride, source + (j + 4) * stride);
      }
      const __m256i left[] = {_mm256_unpacklo_epi32(columns[0], columns[1]),
                              _mm256_unpackhi_epi32(columns[0], columns[1])};
      const __m256i right[] = {_mm256_unpacklo_epi32(columns[2], columns[3]),
                               _mm256_unpackhi_epi32(columns[2], columns[3])};
#pragma GCC unroll 2
      for (int64_t pair = 0; pair < 2; ++pair) {
        std::byte* line = to + depth * kPanelColumns + pair * 2 * kLineBytes + half * kHalfLine;
        put_quads<kSums>(line, _mm256_unpacklo_epi64(left[pair], right[pair]), pair_sums);
        put_quads<kSums>(line + kLineBytes, _mm256_unpackhi_epi64(left[pair], right[pair]),
                         pair_sums);
      }
    }
    add_to_sums<kSums>(sums, half * 8, pair_sums);
  }
}

template <Sums kSums>
class Packer {
 public:
  Packer(const View& b, int64_t k, int64_t n, std::byte* panels, int32_t* sums)
      : b_(b), k_(k), n_(n), panels_(panels), sums_(sums) {}

  // Whole tiles come straight from B, in the order in which it lies in memory.
  void run() const {
    int64_t depth = round_down(k_, kTileDepth);
    const int64_t width = round_down(n_, kPanelColumns);
    if (b_.col_stride == 1) {
      for (int64_t i = 0; i < depth; i += kBandDepth) {
        for (int64_t j = 0; j < width;) {
          const bool is_strip = width - j >= kStripPanels * kPanelColumns;
          const auto pack = is_strip ? pack_rows<kSums, kStripPanels> : pack_rows<kSums, 1>;
          pack(b_.at(i, j), b_.row_stride, tile_at(i, j), panel_bytes(k_), sums_at(j));
          j += (is_strip ? kStripPanels : 1) * kPanelColumns;
        }
      }
    } else if (b_.row_stride == 1) {
      for (int64_t j = 0; j < width; j += kPanelColumns) {
        for (int64_t i = 0; i < depth; i += kTileDepth) {
          pack_columns<kSums>(b_.at(i, j), b_.col_stride, tile_at(i, j), sums_at(j));
        }
      }
    } else {
      depth = 0;
    }
    for (int64_t j = 0; j < n_; j += kPanelColumns) {
      for (int64_t i = j < width ? depth : 0; i < k_; i += kTileDepth) pack_through_copy(i, j);
    }
  }

 private:
  std::byte* tile_at(int64_t i, int64_t j) const {
    return panels_ + j / kPanelColumns * panel_bytes(k_) + i * kPanelColumns;
  }
  int32_t* sums_at(int64_t j) const { return kSums == Sums::none ? nullptr : sums_ + j; }

  // For the edges, and for strides in both directions.
  void pack_through_copy(int64_t i, int64_t j) const {
    alignas(kLineBytes) std::byte copy[kTileBytes];
    // As stores: a compiler would use `rep stos`, which takes longer to start than the tile to
    // pack.
#pragma GCC unroll 64
    for (int64_t at = 0; at < kTileBytes; at += 16)
      _mm_store_si128(reinterpret_cast<__m128i*>(copy + at), _mm_setzero_si128());
    const bool by_rows = b_.col_stride == 1 && n_ > 1;
    copy_block(b_.from(i, j),
               by_rows ? strided_view(copy, b_.type, kPanelColumns, 1)
                       : strided_view(copy, b_.type, 1, kTileDepth),
               std::min(kTileDepth, k_ - i), std::min<int64_t>(kPanelColumns, n_ - j));
    if (by_rows) {
      for (int64_t band = 0; band < kTileDepth; band += kBandDepth) {
        pack_rows<kSums, 1>(copy + band * kPanelColumns, kPanelColumns, tile_at(i + band, j), 0,
                            sums_at(j));
      }
    } else {
      pack_columns<kSums>(copy, kTileDepth, tile_at(i, j), sums_at(j));
    }
  }

  View b_;
  int64_t k_;
  int64_t n_;
  std::byte* panels_;
  int32_t* sums_;
};

}  // namespace

void pack_panels_with_avx2(const View& b, int64_t k, int64_t n, std::byte* panels,
                           int32_t* column_sums) {
  if (column_sums == nullptr) return Packer<Sums::none>(b, k, n, panels, nullptr).run();
  if (b.type == Type::u8) return Packer<Sums::of_u8>(b, k, n, panels, column_sums).run();
  Packer<Sums::of_s8>(b, k, n, panels, column_sums).run();
}

}  // namespace gemm8::detail
