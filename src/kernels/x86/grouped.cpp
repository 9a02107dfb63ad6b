// The families for grouped weights, whose kernels decode the weights in registers.
#include <cfloat>

#include "jit/x86/span_nest.hpp"
#include "src/base/x86/simd.hpp"
#include "src/kernels/span_rows.hpp"

namespace gemm8::detail {
namespace {

// The sums take up to 24 of 32 registers, or 12 of 16. The rows share the decoding.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const IsaRow& machine = row_of(isa);
  const int ones = shape.groups.a_has_zero_points ? 1 : 0;
  const int height = static_cast<int>(std::min<int64_t>(rows, jit::kMostSpanTileRows - ones));
  const int vectors = machine.registers == 32 || height + ones <= 2 ? 4 : 2;
  return {height, vectors * machine.lanes, shape.groups.span()};
}

// The four vectors at `values`, divided by `scale` and rounded to bytes.
GEMM8_AVX2 __m256i round_slice(const std::byte* values, __m256 scale) {
  __m256i parts[4];
  for (__m256i& part : parts) {
    part = _mm256_cvtps_epi32(_mm256_div_ps(_mm256_castsi256_ps(load_32(values)), scale));
    values += sizeof part;
  }
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(parts[0], parts[1]),
                                           _mm256_packs_epi32(parts[2], parts[3]));
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// Leaves the greatest of vector i in lane i.
GEMM8_AVX2 __m256i greatest_of_each(const __m256i* vectors) {
  __m256i pairs[4], fours[2];
  for (int i = 0; i < 4; ++i, vectors += 2) {
    pairs[i] = _mm256_max_epi32(_mm256_unpacklo_epi32(vectors[0], vectors[1]),
                                _mm256_unpackhi_epi32(vectors[0], vectors[1]));
  }
  for (size_t i = 0; i < 2; ++i) {
    fours[i] = _mm256_max_epi32(_mm256_unpacklo_epi64(pairs[2 * i], pairs[2 * i + 1]),
                                _mm256_unpackhi_epi64(pairs[2 * i], pairs[2 * i + 1]));
  }
  return _mm256_max_epi32(_mm256_permute2x128_si256(fours[0], fours[1], 0x20),
                          _mm256_permute2x128_si256(fours[0], fours[1], 0x31));
}

// Magnitudes compare as their bits do. Gives false if some value is not finite.
GEMM8_AVX2 bool find_scales(const std::byte* values, int link, int links, float* scales) {
  __m256i magnitudes[kMostSpan / kMostSliceDepth];
  for (int index = 0; index < std::ssize(magnitudes); ++index) {
    __m256i most = _mm256_setzero_si256();
    for (int k = 0; index < links && k < link; k += kMostSliceDepth) {
      for (int i = 0; i < 4; ++i, values += sizeof most) {
        most = _mm256_max_epi32(most, load_32(values) & _mm256_set1_epi32(INT32_MAX));
      }
    }
    magnitudes[index] = most;
  }
  const __m256 most = _mm256_castsi256_ps(greatest_of_each(magnitudes));
  const __m256 found = _mm256_div_ps(most, _mm256_set1_ps(127));
  const __m256 is_tiny = _mm256_cmp_ps(found, _mm256_set1_ps(FLT_MIN), _CMP_LT_OQ);
  _mm256_storeu_ps(scales, _mm256_blendv_ps(found, _mm256_set1_ps(1), is_tiny));
  return _mm256_movemask_ps(_mm256_cmp_ps(most, _mm256_set1_ps(FLT_MAX), _CMP_NLE_UQ)) == 0;
}

GEMM8_AVX2 bool pack_finite_links(SpanRow row, const std::byte* values, int count, std::byte* to) {
  const int link = row.format.link(), links = count >> row.format.link_shift;
  float scales[kMostSpan / kMostSliceDepth];
  if (!find_scales(values, link, links, scales)) return false;
  const int terms = row.terms_per_slice(), slice_bytes = row.slice_bytes();
  const bool has_word_terms = row.has_word_terms();
  const __m256i factor = _mm256_set1_epi16(static_cast<int16_t>(row.term_factor()));
  const __m256i word_factor = _mm256_set1_epi16(static_cast<int16_t>(row.word_factor()));
  for (const float scale : std::span(scales, links)) {
    std::byte* const start = to;
    __m256i total = _mm256_setzero_si256();
    for (int k = 0; k < link; k += kMostSliceDepth, to += slice_bytes) {
      const __m256i bytes = round_slice(values, _mm256_set1_ps(scale));
      values += kMostSliceDepth * sizeof(float);
      store_32(to, bytes);
      // Each lane gets the sums of the first and of the last two values of its half's quads.
      __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
      pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0x4E));
      pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0xB1));
      const __m256i both = _mm256_add_epi16(pairs, _mm256_permute2x128_si256(pairs, pairs, 1));
      total = _mm256_add_epi32(total, _mm256_madd_epi16(both, factor));
      if (terms == 0) continue;
      const __m256i sums = terms == 1 ? both : pairs;
      const __m256i term =
          has_word_terms ? _mm256_mullo_epi16(sums, word_factor) : _mm256_madd_epi16(sums, factor);
      store(to + kMostSliceDepth, _mm256_cvtsi256_si32(term));
      if (terms == 2) store(to + kMostSliceDepth + 4, _mm256_extract_epi32(term, 4));
    }
    store(to, scale);
    store(to + 4, _mm256_cvtsi256_si32(total));
    to += 8;
    row.pair_terms(start);
  }
  return true;
}

template <bool kSumsInWords>
constexpr KernelFamily family(const char* name, IsaSet isas) {
  return {.name = name,
          .isas = isas,
          .takes_groups = true,
          .nanoseconds = span_nanoseconds,
          .tile = tile,
          .blocks = span_blocks,
          .scratch_bytes = [](const Shape&, const Blocks&) { return jit::kSpanScratchBytes; },
          .a = span_row_packer<kSumsInWords, pack_finite_links>(),
          .corrections = kSpanCorrections,
          .emitter = jit::emit_spans};
}

}  // namespace

extern constexpr KernelFamily kGroupedVnni =
    family<false>("grouped_vnni", {Isa::avx_vnni, Isa::avx512_vnni});
extern constexpr KernelFamily kGroupedWords = family<true>("grouped_words", {Isa::avx2});

}  // namespace gemm8::detail
