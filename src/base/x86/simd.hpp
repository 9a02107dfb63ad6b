// What the loops that are written in intrinsics share.
#pragma once

// gcc 12 warns about the undefined vectors inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "src/base/scalar.hpp"

// Such a function must not be reached on a lower ISA.
#define GEMM8_AVX2 [[gnu::target("avx2")]] inline
#define GEMM8_AVX512 \
  [[gnu::target("avx2,bmi2,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]] inline

namespace gemm8::detail {

GEMM8_AVX2 __m256i load_32(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
inline __m128i load_16(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
GEMM8_AVX2 void store_32(void* to, __m256i bytes) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), bytes);
}

// These read the first `count` bytes, at least one, and fill up with zeros. They overlap their
// loads, since a wide load from a copy would wait for the copy's narrow stores.
inline uint64_t load_up_to_8(const std::byte* from, int64_t count) {
  if (count >= 8) return load<uint64_t>(from);
  if (count >= 4) {
    return load<uint32_t>(from) | uint64_t{load<uint32_t>(from + count - 4)} << 8 * (count - 4);
  }
  const auto at = [&](int64_t index) { return uint64_t{load<uint8_t>(from + index)} << 8 * index; };
  return at(0) | at(count / 2) | at(count - 1);
}

inline __m128i load_up_to_16(const std::byte* from, int64_t count) {
  if (count >= 16) return load_16(from);
  const uint64_t high = count > 8 ? load<uint64_t>(from + count - 8) >> 8 * (16 - count) : 0;
  return _mm_set_epi64x(static_cast<int64_t>(high),
                        static_cast<int64_t>(load_up_to_8(from, count)));
}

GEMM8_AVX2 __m256i load_up_to_32(const std::byte* from, int64_t count) {
  if (count >= 32) return load_32(from);
  return _mm256_set_m128i(count > 16 ? load_up_to_16(from + 16, count - 16) : _mm_setzero_si128(),
                          load_up_to_16(from, count));
}

// Ones in the first `count` of 32 bytes.
GEMM8_AVX2 __m256i first_bytes(int64_t count) {
  static constexpr uint64_t kOnesThenZeros[8] = {~0ULL, ~0ULL, ~0ULL, ~0ULL};
  return load_32(reinterpret_cast<const std::byte*>(kOnesThenZeros) + 32 - count);
}

// The low 32 bits of the sum of two 64-bit lanes.
inline uint32_t add_halves(__m128i halves) {
  return _mm_cvtsi128_si32(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves)));
}

// The same of four.
GEMM8_AVX2 uint32_t add_quarters(__m256i parts) {
  return add_halves(
      _mm_add_epi64(_mm256_castsi256_si128(parts), _mm256_extracti128_si256(parts, 1)));
}

}  // namespace gemm8::detail
