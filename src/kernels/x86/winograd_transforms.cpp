// Each transform is written once for one axis and any vector, and then applied along both axes.
// The lanes are unsigned, so that sums may wrap around on their way.
#include "src/kernels/x86/winograd_transforms.hpp"

#include <cstring>

#include "src/base/x86/simd.hpp"

namespace gemm8::detail::winograd {
namespace {

// ---- Along one axis, for the points 0, 1, -1, 2, -1/2 and infinity ----

// The filter's value at each point, times 30 over that of the input's polynomial for the point.
template <class Words>
void transform_taps(const Words* taps, Words* to, int step) {
  const Words first = taps[0], middle = taps[1], last = taps[2];
  const Words ends = first + last, twice_middle = 2 * middle;
  to[0] = 15 * first;
  to[step] = -(5 * (ends + middle));
  to[2 * step] = 5 * (ends - middle);
  to[3 * step] = first + twice_middle + 4 * last;
  to[4 * step] = twice_middle - 4 * first - last;
  to[5 * step] = 15 * last;
}

// Row i has the coefficients of the polynomial that is 0 at every point but point i:
//
//   2  3 -4 -3  2  0
//   0 -2 -5 -1  2  0
//   0  2  1 -5  2  0
//   0 -1 -2  1  2  0
//   0  2 -1 -2  1  0
//   0  2  3 -4 -3  2
template <class Words>
void transform_pixels(Words* d, int step) {
  const Words rise[] = {d[2 * step] - d[0], d[3 * step] - d[step], d[4 * step] - d[2 * step],
                        d[5 * step] - d[3 * step]};
  const Words twice_second = rise[1] + rise[1], twice_third = rise[2] + rise[2];
  const Words odd = twice_second - 3 * d[2 * step], even = twice_third - 3 * d[3 * step];
  d[step] = even + odd;
  d[2 * step] = even - odd;
  d[3 * step] = rise[1] + twice_third;
  d[4 * step] = rise[2] - twice_second;
  d[0] = d[3 * step] - 2 * (twice_second + rise[0]);
  d[5 * step] = d[4 * step] + 2 * (rise[3] - twice_third);
}

// Output i takes each term times the i-th power of its point. Those of -1/2 are times 8.
template <class Sums>
void transform_sums(Sums* m, int step) {
  const Sums even = m[step] + m[2 * step], odd = m[step] - m[2 * step];
  const Sums rising = m[3 * step], falling = m[4 * step];
  const Sums twice_rising = rising + rising, twice_falling = falling + falling;
  m[0] += even + rising + 8 * falling;
  m[step] = odd + twice_rising - 2 * twice_falling;
  m[2 * step] = even + twice_falling + 2 * twice_rising;
  m[3 * step] = odd - falling + 8 * rising + m[5 * step];
}

// Both axes leave a factor of 30 * 30 = 4 * 225. An odd factor has an inverse modulo 2^32.
constexpr uint32_t kInverseOf225 = 0x87654321;
static_assert(kInverseOf225 * 225 == 1);

// ---- The vectors. References keep them out of the calling convention. ----

// For vpshufb: the high byte of each word is the s8 that `pick` widens.
using Order = std::array<uint16_t, kLineBytes / kWordBytes>;
constexpr Order pair_of_each_quad(int first) {
  Order order{};
  for (int i = 0; i < std::ssize(order); ++i) order[i] = (i / 2 % 4 * kQuad + first + i % 2) << 8;
  return order;
}
constexpr Order kPairs[] = {pair_of_each_quad(0), pair_of_each_quad(2)};
constexpr Order kZeros[] = {pair_of_each_quad(0x80), pair_of_each_quad(0x80)};

struct Ymm {
  using Words [[gnu::vector_size(32)]] = uint16_t;
  using Sums [[gnu::vector_size(32)]] = uint32_t;
  using SignedSums [[gnu::vector_size(32)]] = int32_t;

  GEMM8_AVX2 static void widen(const std::byte* bytes, Words& to) {
    to = reinterpret_cast<Words>(_mm256_cvtepu8_epi16(load_16(bytes)));
  }
  GEMM8_AVX2 static void pick(const std::byte* bytes, const Order& order, Words& to) {
    const __m256i picked = _mm256_shuffle_epi8(load_32(bytes), load_32(&order));
    to = reinterpret_cast<Words>(_mm256_srai_epi16(picked, 8));
  }
};

struct Zmm {
  using Words [[gnu::vector_size(64)]] = uint16_t;
  using Sums [[gnu::vector_size(64)]] = uint32_t;
  using SignedSums [[gnu::vector_size(64)]] = int32_t;

  GEMM8_AVX512 static void widen(const std::byte* bytes, Words& to) {
    to = reinterpret_cast<Words>(_mm512_cvtepu8_epi16(load_32(bytes)));
  }
  GEMM8_AVX512 static void pick(const std::byte* bytes, const Order& order, Words& to) {
    const __m512i picked =
        _mm512_shuffle_epi8(_mm512_loadu_si512(bytes), _mm512_loadu_si512(&order));
    to = reinterpret_cast<Words>(_mm512_srai_epi16(picked, 8));
  }
};

template <class Lanes>
void put(std::byte* to, const Lanes& lanes) {
  std::memcpy(to, &lanes, sizeof lanes);
}

// ---- Along both axes ----

template <class Vector>
void transform_filter(const Patches& patches, const SlotMap& slots, const std::byte* quads,
                      std::byte* to) {
  using Words = typename Vector::Words;
  const uint64_t slot_bytes = filter_slot_bytes(patches);
  for (const SlotMap::OfPiece& piece : slots.pieces) {
    const std::byte* starts[kTaps * kTaps];
    const Order* orders[kTaps * kTaps];
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      const int64_t y = piece.vertical.origin + tap / kTaps * patches.vertical.stride;
      const int64_t x = piece.horizontal.origin + tap % kTaps * patches.horizontal.stride;
      const bool is_there =
          piece.vertical.has_tap(tap / kTaps) && piece.horizontal.has_tap(tap % kTaps);
      const int64_t k = is_there ? (y * patches.horizontal.taps + x) * patches.channels : 0;
      starts[tap] = quads + k * kPanelColumns;
      orders[tap] = is_there ? kPairs : kZeros;
    }
    for (uint64_t at = 0; at < slot_bytes; at += sizeof(Words)) {
      // Each line of quads gives two lines of pairs.
      const uint64_t line = at / kLineBytes, from = line / 2 * kLineBytes + at % kLineBytes;
      Words columns[kSide * kTaps], terms[kSide];
#pragma GCC unroll 3
      for (int x = 0; x < kTaps; ++x) {
        Words taps[kTaps];
#pragma GCC unroll 3
        for (int y = 0; y < kTaps; ++y) {
          Vector::pick(starts[y * kTaps + x] + from, orders[y * kTaps + x][line % 2], taps[y]);
        }
        transform_taps(taps, columns + x, kTaps);
      }
#pragma GCC unroll 6
      for (int y = 0; y < kSide; ++y) {
        transform_taps(columns + y * kTaps, terms, 1);
#pragma GCC unroll 6
        for (int x = 0; x < kSide; ++x) put(to + piece.offsets[y * kSide + x] + at, terms[x]);
      }
    }
  }
}

template <class Vector>
void transform_input(const Pixels pixels, const SlotMap::OfPiece& piece, const View to) {
  using Words = typename Vector::Words;
  constexpr int64_t kLanes = sizeof(Words) / kWordBytes;
  for (int64_t square = 0; square < pixels.squares; ++square) {
    for (int64_t first = 0; first < pixels.channels; first += kLanes) {
      // The last vector may overlap the one before it.
      const int64_t channel = std::min(first, pixels.channels - kLanes);
      const int64_t from = square * kOutputSide * pixels.step + channel;
      Words d[kTerms];
#pragma GCC unroll 6
      for (int y = 0; y < kSide; ++y) {
#pragma GCC unroll 6
        for (int x = 0; x < kSide; ++x) {
          Vector::widen(pixels.rows[y] + from + x * pixels.step, d[y * kSide + x]);
        }
        transform_pixels(d + y * kSide, 1);
      }
      std::byte* const slots = to.writable_at(square, 0) + channel * kWordBytes;
#pragma GCC unroll 6
      for (int x = 0; x < kSide; ++x) {
        transform_pixels(d + x, kSide);
#pragma GCC unroll 6
        for (int term = x; term < kTerms; term += kSide) put(slots + piece.offsets[term], d[term]);
      }
    }
  }
}

template <class Vector>
void transform_output(const OperandArg terms, int64_t columns, std::span<const Square> squares,
                      int64_t image_width, const View to) {
  using Sums = typename Vector::Sums;
  const std::byte* from = terms.data;
  for (const Square square : squares) {
    for (int64_t at = 0; at < columns * size_of(Type::s32); at += sizeof(Sums)) {
      Sums m[kTerms];
#pragma GCC unroll 6
      for (int x = 0; x < kSide; ++x) {
#pragma GCC unroll 6
        for (int term = x; term < kTerms; term += kSide) {
          std::memcpy(&m[term], from + term * terms.row_stride + at, sizeof(Sums));
        }
        transform_sums(m + x, kSide);
      }
#pragma GCC unroll 4
      for (int y = 0; y < kOutputSide; ++y) {
        if (y == square.height) break;
        transform_sums(m + y * kSide, 1);
        std::byte* const row = to.writable_at(square.first_pixel + y * image_width, 0) + at;
#pragma GCC unroll 4
        for (int x = 0; x < kOutputSide; ++x) {
          if (x == square.width) break;
          const Sums fourfold = m[y * kSide + x] * kInverseOf225;
          put(row + x * to.row_stride,
              reinterpret_cast<typename Vector::SignedSums>(fourfold) >> 2);
        }
      }
    }
    from += terms.col_stride;
  }
}

template <auto kFunction, class... Arguments>
[[gnu::flatten]] GEMM8_AVX2 void with_avx2(Arguments... arguments) {
  kFunction(arguments...);
}
template <auto kFunction, class... Arguments>
[[gnu::flatten]] GEMM8_AVX512 void with_avx512(Arguments... arguments) {
  kFunction(arguments...);
}

}  // namespace

const Transforms& transforms_for(Isa isa, int64_t channels) {
  static constexpr Transforms kNarrow{with_avx2<transform_filter<Ymm>>,
                                      with_avx2<transform_input<Ymm>>,
                                      with_avx2<transform_output<Ymm>>};
  static constexpr Transforms kWide{with_avx512<transform_filter<Zmm>>,
                                    with_avx512<transform_input<Zmm>>,
                                    with_avx512<transform_output<Zmm>>};
  static constexpr Transforms kWideWithFewChannels{kWide.filter, kNarrow.input, kWide.output};
  if (row_of(isa).lanes < 16) return kNarrow;
  return channels < 2 * kLeastChannels ? kWideWithFewChannels : kWide;
}

}  // namespace gemm8::detail::winograd
