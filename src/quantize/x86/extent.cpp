#include "src/quantize/extent.hpp"

#include <immintrin.h>

#include <algorithm>
#include <cassert>

namespace gemm8::detail {
namespace {

constexpr int64_t kLanes = 8;

template <Type kType>
[[gnu::target("avx2,f16c")]] __m256 load_lanes(const std::byte* values, int64_t index) {
  const std::byte* address = values + index * size_of(kType);
  if constexpr (kType == Type::f32) return _mm256_loadu_ps(reinterpret_cast<const float*>(address));
  const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(address));
  if constexpr (kType == Type::f16) return _mm256_cvtph_ps(halves);
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

// Leaves out NaN, for which vminps and vmaxps give their second operand, but not the infinities.
template <Type kType>
[[gnu::target("avx2,f16c")]] Extent vector_extent(const std::byte* values, int64_t count) {
  constexpr int64_t kChains = 4;
  const __m256 zero = _mm256_setzero_ps();
  __m256 least[kChains] = {zero, zero, zero, zero};
  __m256 most[kChains] = {zero, zero, zero, zero};
  int64_t done = 0;
  for (; done + kChains * kLanes <= count; done += kChains * kLanes) {
#pragma GCC unroll 4
    for (int64_t chain = 0; chain < kChains; ++chain) {
      const __m256 x = load_lanes<kType>(values, done + chain * kLanes);
      least[chain] = _mm256_min_ps(x, least[chain]);
      most[chain] = _mm256_max_ps(x, most[chain]);
    }
  }
  __m256 low = _mm256_min_ps(_mm256_min_ps(least[0], least[1]), _mm256_min_ps(least[2], least[3]));
  __m256 high = _mm256_max_ps(_mm256_max_ps(most[0], most[1]), _mm256_max_ps(most[2], most[3]));
  for (; done < count; done += kLanes) {
    const __m256 x = load_lanes<kType>(values, std::min(done, count - kLanes));
    low = _mm256_min_ps(x, low);
    high = _mm256_max_ps(x, high);
  }
  // One reduction serves both: the negated minima in the lower half, the maxima in the upper.
  low = _mm256_sub_ps(zero, low);
  __m256 both =
      _mm256_max_ps(_mm256_permute2f128_ps(low, high, 0x21), _mm256_blend_ps(low, high, 0xF0));
  both = _mm256_max_ps(both, _mm256_permute_ps(both, 0x4E));
  both = _mm256_max_ps(both, _mm256_permute_ps(both, 0xB1));
  return {-both[0], both[4]};
}

}  // namespace

Extent extent_with_avx2(const View& row, int64_t count) {
  assert(count >= kLeastAvx2Extent && row.has_contiguous_rows() && !is_integer(row.type));
  if (row.type == Type::f32) return vector_extent<Type::f32>(row.data, count);
  if (row.type == Type::bf16) return vector_extent<Type::bf16>(row.data, count);
  return vector_extent<Type::f16>(row.data, count);
}

}  // namespace gemm8::detail
