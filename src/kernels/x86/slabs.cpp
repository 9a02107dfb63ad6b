// The two exact families for AVX2 that take K in slabs, sign_flip for few rows and sign_table for
// many. jit/x86/slab_nest.cpp explains how they avoid saturation.
#include "jit/x86/slab_nest.hpp"
#include "src/base/x86/simd.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {
namespace {

using namespace jit::slabs;

// Of the bytes taken as u8, in four parts.
GEMM8_AVX2 __m256i sum_bytes(__m256i bytes) {
  return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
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
      add_wrapping(terms[first + i],
                   add_quarters(_mm256_add_epi32(all, _mm256_srli_epi64(all, 32))));
    }
  }
}

template <class Record>
constexpr bool kHasTable = std::is_same_v<Record, TableRecord>;

template <class Record>
int64_t row_bytes(int64_t depth) {
  return ceil_div(depth, kSlabDepth) * int64_t{sizeof(Record)};
}

template <class Record>
void write_records(const Chunk& chunk, const ChunkTarget& target) {
  write_all<kHasTable<Record> ? 8 : 1>(chunk, target.b_type,
                                       reinterpret_cast<Record*>(target.block) + target.first_row,
                                       target.block_rows, target.row_terms);
}

template <class Record>
double nanoseconds(const Shape& shape, Isa isa) {
  const double products = padded_products(shape, row_of(isa).lanes, kSlabDepthStep);
  const auto m = static_cast<double>(shape.m);
  const double work = kHasTable<Record> ? products + products / m * tuning::kTableWeight
                                        : products * tuning::kFourInstructionProduct;
  const double records =
      m * static_cast<double>(round_up(shape.k, kSlabDepth)) * tuning::kRecordValue;
  return (work + records) / tuning::products_per_nanosecond(isa) + preparing_nanoseconds(shape);
}

// Under a few rows, short panels side by side are more than the hardware's prefetchers can follow.
// A single row leaves no time for the prefetches.
uint8_t lines_to_prefetch(const Shape& shape) {
  const int64_t rows = std::bit_floor<uint64_t>(std::min<int64_t>(shape.m, kSlabQuads / 2));
  const bool helps =
      has_far_b(shape) && rows > 1 && shape.k <= rows * tuning::kMostPrefetchedDepthPerRow;
  return helps ? kSlabQuads / rows : 0;
}

// One after the other, short panels are a single stream and need no prefetches. That takes more
// loads of A, so it pays only for a B that comes from memory.
bool takes_one_panel(const Shape& shape) {
  return shape.m == 1 && has_far_b(shape) && shape.k <= tuning::kMostOnePanelDepthOnAvx2 &&
         shape.weights() > tuning::kLeastOnePanelBytesOnAvx2;
}

template <class Record>
TileShape tile(const Shape& shape, Isa /*isa*/, int64_t /*rows*/) {
  TileShape result{.rows = 1, .columns = kStripColumns, .depth_step = kSlabDepthStep};
  if (kHasTable<Record>) return result;
  if (takes_one_panel(shape)) result.columns = kPanelColumns;
  result.variant = lines_to_prefetch(shape);
  return result;
}

// A strip of sums stays in L2, and A streams past.
Blocks blocks(const Shape& shape, const Machine& machine) {
  Blocks result = panel_blocks(shape, machine);
  result.m = rows_beside_b(shape, machine.l2_bytes / tuning::kL2ShareOfSlabSums / kStripSumBytes);
  const int64_t row_bytes = ceil_div(result.k, kSlabDepth) * int64_t{sizeof(TableRecord)};
  result.m = std::min(result.m, machine.l2_bytes * tuning::kMostRecordsPerL2 / row_bytes);
  return result;
}

template <class Record>
constexpr KernelFamily slab_family(const char* name, jit::Emitter emitter) {
  return {.name = name,
          .isas = {Isa::avx2},
          .nanoseconds = nanoseconds<Record>,
          .tile = tile<Record>,
          .blocks = blocks,
          .scratch_bytes =
              [](const Shape&, const Blocks& block) {
                return table_scratch_bytes(kHasTable<Record>) + block.m * kStripSumBytes;
              },
          .a = {.row_bytes = row_bytes<Record>,
                .pack = write_records<Record>,
                .offset = [](const GroupFormat&, int64_t rows,
                             int64_t first) { return rows * row_bytes<Record>(first); }},
          .corrections = {.a_type = [](const Traits&) { return Type::s8; },
                          .takes_b_as_signed = true,
                          .leaves_row_terms = true},
          .emitter = emitter};
}

}  // namespace

extern constexpr KernelFamily kSignFlip = slab_family<FlipRecord>("sign_flip", jit::emit_sign_flip);
extern constexpr KernelFamily kSignTable =
    slab_family<TableRecord>("sign_table", jit::emit_sign_table);

}  // namespace gemm8::detail
