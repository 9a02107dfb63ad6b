// The family that multiplies a plain B with contiguous rows where it lies, since for a row or two
// of A packing it would be most of the work.
//
// It multiplies in 16 bits, where nothing saturates and A's zero point can be taken off first, so
// no column sums are needed.
#include <algorithm>

#include "src/base/x86/simd.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

constexpr int kMostRows = 2;  // with more, packing B is as fast

struct UnpackedBlock {
  int64_t rows, columns, depth;
  OperandArg a;  // s16, less the zero point, with zeros up to a multiple of 16
  View b;
  View sums;
  bool is_last;  // among the blocks of K; the sums have a meaning only after the last
};

int64_t widened_row_bytes(int64_t depth) { return padded_row_bytes(2 * depth); }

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

void widen_rows(const Chunk& chunk, const ChunkTarget& target) {
  for (int64_t i = 0; i < chunk.rows; ++i) {
    widen_row(chunk.bytes.at(i, 0), chunk.bytes.type, chunk.depth, target.zero_points[i],
              target.block + (target.first_row + i) * widened_row_bytes(chunk.depth));
  }
}

GEMM8_AVX2 __m256i add_products(__m256i sums, __m256i a, __m256i b) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}

const std::byte* a_at(const UnpackedBlock& block, int64_t row, int64_t k) {
  return block.a.data + row * block.a.row_stride + k * 2;
}

// B's rows are contiguous. A band of them is read side by side, from end to end, and added to the
// sums, which stay in L1. Each 32 columns are held as four vectors: the even and the odd ones of
// 0..7 and 16..23, and then those of 8..15 and 24..31.
template <bool kIsSigned, int kRows>
class ByRows {
 public:
  // By value, so that no store of sums can alias the block.
  GEMM8_AVX2 static void multiply(const UnpackedBlock block) {
    const int64_t whole = round_down(block.columns, kWidth);
    for (int64_t k = 0; k < block.depth; k += kBandDepth) {
      // A is zero past the depth, so any row of B will do there.
      const std::byte* band[kBandDepth];
      for (int i = 0; i < kBandDepth; ++i)
        band[i] = block.b.at(std::min(k + i, block.depth - 1), 0);
      for (int64_t j = 0; j < whole; j += kWidth) add_band(block, band, k, j, kWidth);
      if (whole < block.columns) add_band(block, band, k, whole, block.columns - whole);
    }
    if (block.is_last) put_in_order(block);
  }

 private:
  static constexpr int kWidth = 32;
  static constexpr int kBandDepth = 8;  // the ways of an L1 set, where a stride may put them all

  GEMM8_AVX2 static __m256i low_bytes(__m256i words) {
    return kIsSigned ? _mm256_maddubs_epi16(_mm256_set1_epi16(1), words)
                     : _mm256_and_si256(words, _mm256_set1_epi16(0xFF));
  }
  GEMM8_AVX2 static __m256i high_bytes(__m256i words) {
    return kIsSigned ? _mm256_srai_epi16(words, 8) : _mm256_srli_epi16(words, 8);
  }

  [[gnu::always_inline]] GEMM8_AVX2 static void add_band(const UnpackedBlock& block,
                                                         const std::byte* const* band, int64_t k,
                                                         int64_t column, int64_t count) {
    __m256i sums[kRows][4];
    for (int i = 0; i < kRows; ++i) {
      for (int v = 0; v < 4; ++v) sums[i][v] = load_32(block.sums.at(i, 0) + column * 4 + v * 32);
    }
#pragma GCC unroll 4
    for (int pair = 0; pair < kBandDepth; pair += 2) {
      const __m256i upper = load_up_to_32(band[pair] + column, count);
      const __m256i lower = load_up_to_32(band[pair + 1] + column, count);
      const __m256i left = _mm256_unpacklo_epi16(upper, lower);
      const __m256i right = _mm256_unpackhi_epi16(upper, lower);
      const __m256i b[] = {low_bytes(left), high_bytes(left), low_bytes(right), high_bytes(right)};
      for (int i = 0; i < kRows; ++i) {
        const __m256i a = _mm256_set1_epi32(load<int32_t>(a_at(block, i, k + pair)));
        for (int v = 0; v < 4; ++v) sums[i][v] = add_products(sums[i][v], a, b[v]);
      }
    }
    for (int i = 0; i < kRows; ++i) {
      std::byte* to = block.sums.writable_at(i, 0) + column * 4;
      for (int v = 0; v < 4; ++v) store_32(to + v * 32, sums[i][v]);
    }
  }

  GEMM8_AVX2 static void put_in_order(const UnpackedBlock& block) {
    for (int i = 0; i < kRows; ++i) {
      for (int64_t j = 0; j < block.columns; j += kWidth) {
        std::byte* sums = block.sums.writable_at(i, j);
        const __m256i even[] = {load_32(sums), load_32(sums + 64)};
        const __m256i odd[] = {load_32(sums + 32), load_32(sums + 96)};
        for (int half = 0; half < 2; ++half) {
          const __m256i left = _mm256_unpacklo_epi32(even[half], odd[half]);
          const __m256i right = _mm256_unpackhi_epi32(even[half], odd[half]);
          store_32(sums + half * 32, _mm256_permute2x128_si256(left, right, 0x20));
          store_32(sums + half * 32 + 64, _mm256_permute2x128_si256(left, right, 0x31));
        }
      }
    }
  }
};

void multiply_step(const BlockStep& step) {
  static_assert(kMostRows == 2);
  const UnpackedBlock block{.rows = step.block.rows,
                            .columns = step.block.columns,
                            .depth = step.depth,
                            .a = step.args.factors.a,
                            .b = step.b.from(step.first, step.block.column),
                            .sums = step.sums,
                            .is_last = step.first + step.depth == step.shape.k};
  const int64_t row_bytes = round_up(block.columns, kStripColumns) * size_of(Type::s32);
  for (int64_t i = 0; step.first == 0 && i < block.rows; ++i) {
    std::memset(block.sums.writable_at(i, 0), 0, row_bytes);
  }
  if (block.b.type == Type::s8) {
    block.rows == 1 ? ByRows<true, 1>::multiply(block) : ByRows<true, 2>::multiply(block);
  } else {
    block.rows == 1 ? ByRows<false, 1>::multiply(block) : ByRows<false, 2>::multiply(block);
  }
}

bool applies(const Shape& shape, Isa /*isa*/) {
  return shape.m <= kMostRows && shape.b_layout == BLayout::by_rows;
}

// The sums stay in L1 while rows of B pass.
Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t room = machine.l1_bytes / tuning::kL1ShareOfChunk / shape.m;
  return {shape.m, std::min(room / size_of(Type::s32), tuning::kMostBlockDepth),
          depth_block(shape.k, room / 2)};
}

}  // namespace

extern constexpr KernelFamily kUnpacked{
    .name = "unpacked",
    .isas = {Isa::avx2},
    .applies = applies,
    .nanoseconds = [](const Shape& shape,
                      Isa) { return padded_products(shape, 1, 1) / tuning::kPlainProducts; },
    .tile =
        [](const Shape&, Isa, int64_t) {
          return TileShape{1, kStripColumns};
        },
    .blocks = blocks,
    .a = {.row_bytes = widened_row_bytes, .pack = widen_rows},
    .b = {.reads_plain_b = true},
    .corrections = {.subtracts_a_zero_point = true},
    .multiply = multiply_step,
    .leaves_sums = true};

}  // namespace gemm8::detail
