#include "src/run/arrange.hpp"

#include <immintrin.h>

#include <cstring>

#include "src/vectorized.hpp"

namespace gemm8::detail {
namespace {

constexpr uint8_t kSignBit = 0x80;

void add_wrapping(int32_t& total, uint32_t value) {
  total = static_cast<int32_t>(static_cast<uint32_t>(total) + value);
}

#define GEMM8_AVX2 [[gnu::target("avx2")]] inline

GEMM8_AVX2 void put(void* to, __m256i bytes) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), bytes);
}

// Of the bytes taken as u8, in four parts.
GEMM8_AVX2 __m256i sum_bytes(__m256i bytes) {
  return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
}

GEMM8_AVX2 uint32_t total(__m256i parts) {
  const __m128i halves =
      _mm_add_epi64(_mm256_castsi256_si128(parts), _mm256_extracti128_si256(parts, 1));
  return _mm_cvtsi128_si32(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves)));
}

// Each writes the record of 32 signed values, and returns the sum that it will leave out.
GEMM8_AVX2 __m256i write_record(FlipRecord& record, __m256i a, __m256i to_signed_b) {
  const __m256i magnitudes = _mm256_abs_epi8(a);
  const __m256i is_negative = _mm256_cmpgt_epi8(_mm256_setzero_si256(), a);
  put(record.magnitudes, magnitudes);
  put(record.flips, _mm256_xor_si256(is_negative, to_signed_b));
  return sum_bytes(_mm256_and_si256(magnitudes, is_negative));
}

GEMM8_AVX2 __m256i write_record(TableRecord& record, __m256i a, __m256i /*to_signed_b*/) {
  const __m256i first = _mm256_slli_epi16(a, 8);
  const __m256i differs = _mm256_srai_epi16(_mm256_xor_si256(a, first), 15);
  put(record.magnitudes, _mm256_abs_epi8(a));
  put(record.signs, _mm256_or_si256(_mm256_srai_epi16(first, 15), _mm256_set1_epi16(1)));

  const __m256i weights = _mm256_set1_epi32(2 * kVariantStep << 16 | kVariantStep);
  const __m256i variants = _mm256_madd_epi16(_mm256_srli_epi16(differs, 15), weights);
  const __m256i gathered = _mm256_shuffle_epi8(variants, _mm256_set1_epi32(0x0C080400));
  _mm_storel_epi64(
      reinterpret_cast<__m128i*>(record.variants),
      _mm_unpacklo_epi32(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1)));
  // A complemented weight adds the pair's second value once.
  return _mm256_madd_epi16(_mm256_srai_epi16(a, 8), differs);
}

template <class Record>
GEMM8_AVX2 void write_all(const Chunk& chunk, Type b_type, Record* records, int64_t block_rows,
                          int32_t* terms) {
  const uint8_t zero = chunk.bytes.type == Type::u8 ? kSignBit : 0;
  const __m256i to_signed = _mm256_set1_epi8(static_cast<char>(zero));
  const __m256i to_signed_b = _mm256_set1_epi8(b_type == Type::u8 ? -128 : 0);
  const int64_t whole_depth = round_down(chunk.depth, kSlabDepth);
  const int64_t padded_depth = round_up(chunk.depth, kSlabDepth);
  for (int64_t i = 0; i < chunk.rows; ++i) {
    const std::byte* row = chunk.bytes.at(i, 0);
    alignas(32) std::byte last[kSlabDepth];
    if (whole_depth < chunk.depth) {
      put(last, to_signed);
      std::memcpy(last, row + whole_depth, chunk.depth - whole_depth);
    }
    Record* record = records + i;
    __m256i biased_sum = _mm256_setzero_si256();
    __m256i missing = _mm256_setzero_si256();
    for (int64_t k = 0; k < padded_depth; k += kSlabDepth, record += block_rows) {
      const auto* from = reinterpret_cast<const __m256i*>(k < whole_depth ? row + k : last);
      const __m256i a = _mm256_xor_si256(_mm256_loadu_si256(from), to_signed);
      biased_sum =
          _mm256_add_epi32(biased_sum, sum_bytes(_mm256_xor_si256(a, _mm256_set1_epi8(-128))));
      missing = _mm256_add_epi32(missing, write_record(*record, a, to_signed_b));
    }
    const uint32_t sum = total(biased_sum) - kSignBit * static_cast<uint32_t>(padded_depth);
    add_wrapping(chunk.sums[i], sum);
    missing = _mm256_add_epi32(missing, _mm256_srli_epi64(missing, 32));
    add_wrapping(terms[i], total(missing) + (b_type == Type::u8 ? kSignBit * sum : 0));
  }
}

#undef GEMM8_AVX2

}  // namespace

void add_row_sums(const Chunk& chunk) {
  const uint8_t to_unsigned = chunk.bytes.type == Type::s8 ? kSignBit : 0;
  vectorized([&] {
    for (int64_t i = 0; i < chunk.rows; ++i) {
      const auto* row = reinterpret_cast<const uint8_t*>(chunk.bytes.at(i, 0));
      uint32_t sum = 0;
      for (int64_t k = 0; k < chunk.depth; ++k) sum += static_cast<uint8_t>(row[k] ^ to_unsigned);
      add_wrapping(chunk.sums[i], sum - to_unsigned * static_cast<uint32_t>(chunk.depth));
    }
  });
}

void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride) {
  const std::byte flip{chunk.bytes.type == type ? uint8_t{0} : kSignBit};
  const int64_t depth = chunk.depth;
  const int64_t padding = round_up(depth, kPanelDepthStep) - depth;
  vectorized([=] {
    for (int64_t i = 0; i < chunk.rows; ++i) {
      const std::byte* from = chunk.bytes.at(i, 0);
      std::byte* row = to + i * to_stride;
      if (from != row) {
        for (int64_t k = 0; k < depth; ++k) row[k] = from[k] ^ flip;
      } else if (flip != std::byte{}) {
        for (int64_t k = 0; k < depth; ++k) row[k] ^= flip;
      }
      if (padding > 0) std::memset(row + depth, 0, padding);
    }
  });
}

void write_records(const Chunk& chunk, Method method, Type b_type, std::byte* block,
                   int64_t first_row, int64_t block_rows, int32_t* terms) {
  if (method == Method::sign_flip) {
    write_all(chunk, b_type, reinterpret_cast<FlipRecord*>(block) + first_row, block_rows, terms);
  } else {
    write_all(chunk, b_type, reinterpret_cast<TableRecord*>(block) + first_row, block_rows, terms);
  }
}

}  // namespace gemm8::detail
