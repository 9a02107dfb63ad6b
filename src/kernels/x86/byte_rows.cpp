// In SSE2, since the portable ISA and the wide path use these too.
#include "src/kernels/byte_rows.hpp"

#include "src/base/vectorized.hpp"
#include "src/base/x86/simd.hpp"

namespace gemm8::detail {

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
    add_wrapping(sums[i], add_halves(halves) - to_unsigned * static_cast<uint32_t>(steps * kStep));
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
        const __m128i is_value =
            _mm_cmpgt_epi8(_mm_set1_epi8(static_cast<char>(rest - k)),
                           _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        const __m128i flips = _mm_and_si128(is_value, _mm_set1_epi8(static_cast<char>(flip)));
        store(row + whole + k, _mm_xor_si128(bytes, flips));
      }
    }
  });
}

}  // namespace gemm8::detail
