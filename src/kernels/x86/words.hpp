// For the families that derive pairs of s16 from packed weights.
#pragma once

#include "src/base/types.hpp"
#include "src/base/x86/simd.hpp"

namespace gemm8::detail {

// Weight k of the eight columns of a panel that begin at `quads`, as s32.
GEMM8_AVX2 __m256i packed_weights(const std::byte* quads, int64_t k, Type type) {
  const __m256i top = _mm256_sll_epi32(load_32(quads + k / kQuad * kLineBytes),
                                       _mm_cvtsi32_si128(static_cast<int>(24 - k % kQuad * 8)));
  return type == Type::s8 ? _mm256_srai_epi32(top, 24) : _mm256_srli_epi32(top, 24);
}

// The low 16 bits of each lane of both.
GEMM8_AVX2 __m256i join_words(__m256i first, __m256i second) {
  constexpr int kOddWords = 0xAA;
  return _mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), kOddWords);
}

}  // namespace gemm8::detail
