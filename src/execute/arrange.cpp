#include "src/execute/arrange.hpp"

#include "src/base/vectorized.hpp"
#include "src/base/x86/simd.hpp"

namespace gemm8::detail {
namespace {

constexpr uint8_t kSignBit = 0x80;

void add_wrapping(int32_t& total, uint32_t value) {
  total = static_cast<int32_t>(static_cast<uint32_t>(total) + value);
}

// Ones in the first `count` of 32 bytes.
GEMM8_AVX2 __m256i first_bytes(int64_t count) {
  static constexpr uint64_t kOnesThenZeros[8] = {~0ULL, ~0ULL, ~0ULL, ~0ULL};
  return load_32(reinterpret_cast<const std::byte*>(kOnesThenZeros) + 32 - count);
}

// Of the bytes taken as u8, in four parts.
GEMM8_AVX2 __m256i sum_bytes(__m256i bytes) {
  return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
}

uint32_t total(__m128i halves) {
  return _mm_cvtsi128_si32(_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves)));
}

GEMM8_AVX2 uint32_t total(__m256i parts) {
  return total(_mm_add_epi64(_mm256_castsi256_si128(parts), _mm256_extracti128_si256(parts, 1)));
}

// Each writes the record of 32 signed values, and returns the sum that it will leave out.
GEMM8_AVX2 __m256i write_record(FlipRecord& record, __m256i a, __m256i to_signed_b) {
  const __m256i magnitudes = _mm256_abs_epi8(a);
  const __m256i is_negative = _mm256_cmpgt_epi8(_mm256_setzero_si256(), a);
  store_32(record.magnitudes, magnitudes);
  store_32(record.flips, _mm256_xor_si256(is_negative, to_signed_b));
  return sum_bytes(_mm256_and_si256(magnitudes, is_negative));
}

GEMM8_AVX2 __m256i write_record(TableRecord& record, __m256i a, __m256i /*to_signed_b*/) {
  const __m256i first = _mm256_slli_epi16(a, 8);
  const __m256i differs = _mm256_srai_epi16(_mm256_xor_si256(a, first), 15);
  store_32(record.magnitudes, _mm256_abs_epi8(a));
  store_32(record.signs, _mm256_or_si256(_mm256_srai_epi16(first, 15), _mm256_set1_epi16(1)));

  const __m256i weights = _mm256_set1_epi32(2 * kVariantStep << 16 | kVariantStep);
  const __m256i variants = _mm256_madd_epi16(_mm256_srli_epi16(differs, 15), weights);
  const __m256i gathered = _mm256_shuffle_epi8(variants, _mm256_set1_epi32(0x0C080400));
  _mm_storel_epi64(
      reinterpret_cast<__m128i*>(record.variants),
      _mm_unpacklo_epi32(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1)));
  // A complemented weight adds the pair's second value once.
  return _mm256_madd_epi16(_mm256_srai_epi16(a, 8), differs);
}

// kRows go side by side, since in a tall block the records of one row lie far apart.
template <int64_t kRows, class Record>
GEMM8_AVX2 void write_all(const Chunk chunk, Type b_type, Record* records, int64_t block_rows,
                          int32_t* terms) {
  const __m256i to_signed = _mm256_set1_epi8(chunk.bytes.type == Type::u8 ? -128 : 0);
  const __m256i to_signed_b = _mm256_set1_epi8(b_type == Type::u8 ? -128 : 0);
  const int64_t whole_depth = round_down(chunk.depth, kSlabDepth);
  const int64_t rest = chunk.depth - whole_depth;
  const __m256i rest_to_signed = _mm256_and_si256(to_signed, first_bytes(rest));
  for (int64_t first = 0; first < chunk.rows; first += kRows) {
    const int64_t rows = std::min(kRows, chunk.rows - first);
    __m256i missing[kRows];
    for (int64_t i = 0; i < kRows; ++i) missing[i] = _mm256_setzero_si256();
    Record* slab = records + first;
    for (int64_t k = 0; k < whole_depth; k += kSlabDepth, slab += block_rows) {
      for (int64_t i = 0; i < rows; ++i) {
        const __m256i a = _mm256_xor_si256(load_32(chunk.bytes.at(first + i, 0) + k), to_signed);
        missing[i] = _mm256_add_epi32(missing[i], write_record(slab[i], a, to_signed_b));
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      __m256i all = missing[i];
      if (rest > 0) {
        const __m256i bytes = load_up_to_32(chunk.bytes.at(first + i, whole_depth), rest);
        all = _mm256_add_epi32(
            all, write_record(slab[i], _mm256_xor_si256(bytes, rest_to_signed), to_signed_b));
      }
      add_wrapping(terms[first + i], total(_mm256_add_epi32(all, _mm256_srli_epi64(all, 32))));
    }
  }
}

GEMM8_AVX2 void widen_row(const std::byte* row, Type type, int64_t depth, int32_t zero_point,
                          std::byte* to) {
  constexpr int64_t kStep = 16;
  const __m256i zeros = _mm256_set1_epi16(static_cast<int16_t>(zero_point));
  for (int64_t k = 0; k < depth; k += kStep) {
    const int64_t count = std::min(kStep, depth - k);
    const __m128i bytes = load_up_to_16(row + k, count);
    const __m256i values =
        type == Type::u8 ? _mm256_cvtepu8_epi16(bytes) : _mm256_cvtepi8_epi16(bytes);
    store_32(to + 2 * k, _mm256_and_si256(_mm256_sub_epi16(values, zeros), first_bytes(2 * count)));
  }
}

}  // namespace

// In SSE2, since the portable ISA and the wide path use it too.
void add_row_sums(const Chunk& chunk, int32_t* sums) {
  constexpr int64_t kStep = 16;
  const uint8_t to_unsigned = chunk.bytes.type == Type::s8 ? kSignBit : 0;
  const __m128i flip = _mm_set1_epi8(static_cast<char>(to_unsigned));
  const int64_t steps = ceil_div(chunk.depth, kStep);
  for (int64_t i = 0; i < chunk.rows; ++i) {
    const std::byte* row = chunk.bytes.at(i, 0);
    const auto sum_of = [&](__m128i bytes) {
      return _mm_sad_epu8(_mm_xor_si128(bytes, flip), _mm_setzero_si128());
    };
    const int64_t last = (steps - 1) * kStep;
    __m128i halves = sum_of(load_up_to_16(row + last, chunk.depth - last));
#pragma GCC unroll 4
    for (int64_t k = 0; k < last; k += kStep) {
      halves = _mm_add_epi32(halves, sum_of(load_16(row + k)));
    }
    add_wrapping(sums[i], total(halves) - to_unsigned * static_cast<uint32_t>(steps * kStep));
  }
}

void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride) {
  const std::byte flip{chunk.bytes.type == type ? uint8_t{0} : kSignBit};
  const int64_t whole = round_down(chunk.depth, kPanelDepthStep);
  const int64_t rest = chunk.depth - whole;
  vectorized([=] {
    for (int64_t i = 0; i < chunk.rows; ++i) {
      const std::byte* from = chunk.bytes.at(i, 0);
      std::byte* row = to + i * to_stride;
      if (from != row) {
        for (int64_t k = 0; k < whole; ++k) row[k] = from[k] ^ flip;
      } else if (flip != std::byte{}) {
        for (int64_t k = 0; k < whole; ++k) row[k] ^= flip;
      }
      for (int64_t k = 0; rest > 0 && k < kPanelDepthStep; k += 16) {
        const __m128i bytes =
            k < rest ? load_up_to_16(from + whole + k, rest - k) : _mm_setzero_si128();
        store(row + whole + k, _mm_xor_si128(bytes, _mm_set1_epi8(static_cast<char>(flip))));
      }
    }
  });
}

void widen_rows(const Chunk& chunk, const int32_t* zero_points, std::byte* to, int64_t to_stride) {
  for (int64_t i = 0; i < chunk.rows; ++i) {
    widen_row(chunk.bytes.at(i, 0), chunk.bytes.type, chunk.depth, zero_points[i],
              to + i * to_stride);
  }
}

void write_records(const Chunk& chunk, Method method, Type b_type, std::byte* block,
                   int64_t first_row, int64_t block_rows, int32_t* terms) {
  if (method == Method::sign_flip) {
    write_all<1>(chunk, b_type, reinterpret_cast<FlipRecord*>(block) + first_row, block_rows,
                 terms);
  } else {
    write_all<8>(chunk, b_type, reinterpret_cast<TableRecord*>(block) + first_row, block_rows,
                 terms);
  }
}

}  // namespace gemm8::detail
