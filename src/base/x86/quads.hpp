// Rearranging four vectors of AVX-512. A quarter is 128 bits, and most shuffles work within each.
#pragma once

#include "src/base/x86/simd.hpp"

namespace gemm8::detail {

// Turns four rows of bytes into quads. Vector j gets columns 4j to 4j + 3 of each quarter.
GEMM8_AVX512 void interleave_rows(__m512i* rows) {
  const __m512i upper[] = {_mm512_unpacklo_epi8(rows[0], rows[1]),
                           _mm512_unpackhi_epi8(rows[0], rows[1])};
  const __m512i lower[] = {_mm512_unpacklo_epi8(rows[2], rows[3]),
                           _mm512_unpackhi_epi8(rows[2], rows[3])};
  rows[0] = _mm512_unpacklo_epi16(upper[0], lower[0]);
  rows[1] = _mm512_unpackhi_epi16(upper[0], lower[0]);
  rows[2] = _mm512_unpacklo_epi16(upper[1], lower[1]);
  rows[3] = _mm512_unpackhi_epi16(upper[1], lower[1]);
}

// Within each quarter, 32-bit lane j of vector i becomes lane i of vector j.
GEMM8_AVX512 void transpose_lanes(__m512i* v) {
  const __m512i upper[] = {_mm512_unpacklo_epi32(v[0], v[1]), _mm512_unpackhi_epi32(v[0], v[1])};
  const __m512i lower[] = {_mm512_unpacklo_epi32(v[2], v[3]), _mm512_unpackhi_epi32(v[2], v[3])};
  v[0] = _mm512_unpacklo_epi64(upper[0], lower[0]);
  v[1] = _mm512_unpackhi_epi64(upper[0], lower[0]);
  v[2] = _mm512_unpacklo_epi64(upper[1], lower[1]);
  v[3] = _mm512_unpackhi_epi64(upper[1], lower[1]);
}

// Quarter j of vector i becomes quarter i of vector j.
GEMM8_AVX512 void transpose_quarters(__m512i* v) {
  constexpr int kEven = 0x88, kOdd = 0xDD;
  const __m512i upper[] = {_mm512_shuffle_i32x4(v[0], v[1], kEven),
                           _mm512_shuffle_i32x4(v[0], v[1], kOdd)};
  const __m512i lower[] = {_mm512_shuffle_i32x4(v[2], v[3], kEven),
                           _mm512_shuffle_i32x4(v[2], v[3], kOdd)};
  v[0] = _mm512_shuffle_i32x4(upper[0], lower[0], kEven);
  v[1] = _mm512_shuffle_i32x4(upper[1], lower[1], kEven);
  v[2] = _mm512_shuffle_i32x4(upper[0], lower[0], kOdd);
  v[3] = _mm512_shuffle_i32x4(upper[1], lower[1], kOdd);
}

}  // namespace gemm8::detail
