// Exact products on AVX2 for values that lie close together, as those of trained models do.
//
// vpmaddubsw leaves sums of 16 bits, and the usual kernel widens each with a second multiply. Here
// four of them, a chain, are first added in 16 bits: 5 multiplies do the work of 8. A word of the
// chain's sum then holds eight products, and by Cauchy's inequality it cannot pass the norm of
// their eight values of A times that of their eight weights. Both norms are checked, never assumed:
//
//   - Each row of A is centred on its mean. Where a chain of it is still too large, it is split
//     into halves, which are multiplied one after the other.
//   - Where the weights of a chain are too large, each sum is widened in the usual way.
//   - A block of A that would need many splits is left to sign_table, whose kernels also run the
//     epilogue here.
//
// The instruction's unsigned side gets b + 128. That adds 128 times the sum of the values of A,
// so a chain starts from minus that. On its way the sum may wrap around, which does no harm.
#include <cstring>

#include "jit/x86/slab_nest.hpp"
#include "src/base/x86/simd.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {

extern const KernelFamily kSignTable;

namespace {

constexpr int kChainQuads = 4;
constexpr int64_t kChainDepth = int64_t{kChainQuads} * kQuad;

constexpr int kMostNormOfA = 170, kMostNormOfB = 192;
static_assert(kMostNormOfA * kMostNormOfB <= INT16_MAX);
// Of two neighbours in A. Beyond it vpmaddubsw could saturate.
constexpr int kMostPairSum = INT16_MAX / UINT8_MAX;

// The rows of a group go through a chain together, and their sums for a panel stay in L1.
constexpr int64_t kSumsStride = padded_row_bytes(jit::slabs::kStripSumBytes);
static_assert(tuning::kMostChainRows * kSumsStride <= UINT16_MAX);

// One chain of one row, or a part of it that was split off.
struct Record {
  int8_t values[kChainDepth];
  int16_t starts[2];     // for the first and the second pair of each quad
  uint16_t sums_offset;  // of its row
  int16_t total;         // of the values
};

// A block of A as it is laid out. After the header come either sign_table's records, or the centres
// of the rows, the ends of the lists and a list of records for each group and chain.
struct Layout {
  struct Header {
    int64_t depth;
    bool is_chained;
  };
  static constexpr int64_t kHeaderBytes = 64;

  Layout(std::byte* block, int64_t block_rows, int64_t depth)
      : rows(block_rows),
        group_rows(even_block(rows, tuning::kMostChainRows, 2)),
        chains(ceil_div(depth, kChainDepth)),
        lists(ceil_div(rows, group_rows) * chains),
        body(block + kHeaderBytes),
        centres(reinterpret_cast<int8_t*>(body)),
        ends(reinterpret_cast<uint32_t*>(body + round_up(rows, sizeof(uint32_t)))),
        records(reinterpret_cast<Record*>(ends + lists + 1)),
        body_end(body + rows * kSignTable.a.row_bytes(depth)) {}

  int64_t rows, group_rows, chains, lists;
  std::byte* body;
  int8_t* centres;
  uint32_t* ends;  // list i is records[ends[i]] to records[ends[i + 1]]
  Record* records;
  std::byte* body_end;  // rows that come a chunk at a time are collected from here on
};

// The sum of the squares in each word. With -128 it is negative, and so too large as a u16.
GEMM8_AVX2 __m256i pair_squares(__m256i values) {
  const __m256i magnitudes = _mm256_abs_epi8(values);
  return _mm256_maddubs_epi16(magnitudes, magnitudes);
}

GEMM8_AVX2 __m256i excess_over(__m256i words, int limit) {
  return _mm256_subs_epu16(words, _mm256_set1_epi16(static_cast<int16_t>(limit)));
}

// ---- Laying out A ----

// What turns a byte of this type into u8.
constexpr char to_unsigned(Type type) { return type == Type::u8 ? 0 : -128; }

// The mean distance from `level` of a row's bytes as u8, over its whole vectors.
GEMM8_AVX2 int mean_distance(const Chunk& chunk, int64_t row, int level) {
  const int64_t depth = round_down(chunk.depth, 32);
  const __m256i flip = _mm256_set1_epi8(to_unsigned(chunk.bytes.type));
  __m256i parts = _mm256_setzero_si256();
  for (int64_t k = 0; k < depth; k += 32) {
    const __m256i bytes = _mm256_xor_si256(load_32(chunk.bytes.at(row, 0) + k), flip);
    parts =
        _mm256_add_epi64(parts, _mm256_sad_epu8(bytes, _mm256_set1_epi8(static_cast<char>(level))));
  }
  return static_cast<int>(add_quarters(parts) / static_cast<uint32_t>(depth));
}

// A few rows tell whether laying out chains is worth a try.
bool looks_narrow(const Chunk& chunk) {
  int spread = 0;
  for (const int64_t row : {chunk.rows / 4, chunk.rows / 2, chunk.rows * 3 / 4}) {
    spread += mean_distance(chunk, row, mean_distance(chunk, row, 0));
  }
  return spread <= 3 * tuning::kMostChainSpread;
}

class RecordWriter {
 public:
  RecordWriter(Record* first, int64_t spare_records) : next_(first), spare_(spare_records) {}

  Record* next() const { return next_; }
  bool is_full() const { return spare_ < 0; }

  // Appends x - centres, for the first `count` of the two chains in their halves.
  [[gnu::always_inline]] GEMM8_AVX2 void append(__m256i x, __m256i centres, __m256i sums_offsets,
                                                int count) {
    const __m256i values = _mm256_sub_epi8(x, centres);
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), values);
    __m256i sums = pairs, norms = pair_squares(values);
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, kSwapHalves));
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, kSwapNeighbours));
    norms = _mm256_adds_epu16(norms, _mm256_shuffle_epi32(norms, kSwapHalves));
    norms = _mm256_adds_epu16(norms, _mm256_shuffle_epi32(norms, kSwapNeighbours));

    const __m256i wrapped = _mm256_xor_si256(values, _mm256_subs_epi8(x, centres));
    const __m256i faults =
        _mm256_or_si256(_mm256_or_si256(wrapped, excess_over(norms, kMostNormOfA * kMostNormOfA)),
                        excess_over(_mm256_abs_epi16(pairs), kMostPairSum));
    const auto fits = static_cast<uint32_t>(
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(faults, _mm256_setzero_si256())));

    const __m256i starts = _mm256_mullo_epi16(sums, _mm256_set1_epi16(-128));
    const __m256i totals = _mm256_slli_epi32(_mm256_madd_epi16(sums, _mm256_set1_epi16(1)), 16);
    const __m256i ends = _mm256_unpacklo_epi32(starts, _mm256_or_si256(totals, sums_offsets));
#pragma GCC unroll 2
    for (int half = 0; half < count; ++half) {
      if (static_cast<uint16_t>(fits >> 16 * half) == UINT16_MAX) [[likely]] {
        store(next_->values, half_of(values, half));
        store(next_->starts, _mm_cvtsi128_si64(half_of(ends, half)));
        ++next_;
      } else {
        *this = split(*this, half_of(x, half), half_of(centres, half), half_of(sums_offsets, half));
      }
    }
  }

 private:
  static constexpr int kSwapHalves = _MM_SHUFFLE(1, 0, 3, 2);
  static constexpr int kSwapNeighbours = _MM_SHUFFLE(2, 3, 0, 1);

  GEMM8_AVX2 static __m128i half_of(__m256i both, int half) {
    return half == 0 ? _mm256_castsi256_si128(both) : _mm256_extracti128_si256(both, 1);
  }

  // A centre is above -128, so each half fits a byte. By value, to keep the writer in registers.
  [[gnu::noinline, gnu::target("avx2")]] static RecordWriter split(RecordWriter writer, __m128i x,
                                                                   __m128i centre,
                                                                   __m128i sums_offset) {
    if (--writer.spare_ < 0) return writer;
    const __m256i whole = _mm256_sub_epi16(_mm256_cvtepi8_epi16(x), _mm256_cvtepi8_epi16(centre));
    const __m256i lesser = _mm256_srai_epi16(whole, 1);
    const __m256i halves = _mm256_packs_epi16(lesser, _mm256_sub_epi16(whole, lesser));
    writer.append(_mm256_permute4x64_epi64(halves, _MM_SHUFFLE(3, 1, 2, 0)), _mm256_setzero_si256(),
                  _mm256_broadcastsi128_si256(sums_offset), 2);
    return writer;
  }

  Record* next_;
  int64_t spare_;
};

// Each list ends with a row of ones. Its sums are those of the columns, which undo the centring.
template <bool kIsWhole>
GEMM8_AVX2 RecordWriter write_list(RecordWriter writer, const Chunk chain, const __m128i* centres) {
  const __m256i to_signed = _mm256_set1_epi8(to_unsigned(chain.bytes.type) ^ -128);
  const __m256i is_value =
      _mm256_broadcastsi128_si256(_mm256_castsi256_si128(first_bytes(chain.depth)));
  const int64_t depth = kIsWhole ? kChainDepth : chain.depth;
  __m256i offsets = _mm256_setr_m128i(_mm_setzero_si128(), _mm_set1_epi32(kSumsStride));
  for (int64_t i = 0; i < chain.rows; i += 2) {
    const int count = i + 1 < chain.rows ? 2 : 1;
    const __m256i centre = load_32(centres + i);
    __m256i x = _mm256_setr_m128i(load_up_to_16(chain.bytes.at(i, 0), depth),
                                  load_up_to_16(chain.bytes.at(i + count - 1, 0), depth));
    x = _mm256_xor_si256(x, to_signed);
    writer.append(kIsWhole ? x : _mm256_blendv_epi8(centre, x, is_value), centre, offsets, count);
    offsets = _mm256_add_epi32(offsets, _mm256_set1_epi32(2 * kSumsStride));
  }
  writer.append(_mm256_abs_epi8(is_value), _mm256_setzero_si256(),
                _mm256_set1_epi32(static_cast<int32_t>(chain.rows * kSumsStride)), 1);
  return writer;
}

// Gives false if too many chains had to be split.
GEMM8_AVX2 bool write_chains(const Chunk& block, const Layout& layout) {
  const int64_t unsplit = layout.rows * layout.chains + layout.lists;
  const int64_t room =
      (layout.body_end - reinterpret_cast<std::byte*>(layout.records)) / int64_t{sizeof(Record)};
  RecordWriter writer(layout.records, std::min(room - unsplit, unsplit / tuning::kChainsPerSplit));
  uint32_t* end = layout.ends;
  *end = 0;
  for (int64_t first = 0; first < block.rows; first += layout.group_rows) {
    const int64_t rows = std::min(layout.group_rows, block.rows - first);
    __m128i centres[tuning::kMostChainRows + 1];
    centres[rows] = _mm_setzero_si128();
    for (int64_t i = 0; i < rows; ++i) {
      const int mean = mean_distance(block, first + i, 0);
      layout.centres[first + i] = static_cast<int8_t>(std::max(mean, 1) - 128);
      centres[i] = _mm_set1_epi8(layout.centres[first + i]);
    }
    for (int64_t k = 0; k < block.depth; k += kChainDepth) {
      if (writer.is_full()) return false;
      const Chunk chain{block.bytes.from(first, k), rows, std::min(kChainDepth, block.depth - k)};
      writer = chain.depth == kChainDepth ? write_list<true>(writer, chain, centres)
                                          : write_list<false>(writer, chain, centres);
      *++end = static_cast<uint32_t>(writer.next() - layout.records);
    }
  }
  return !writer.is_full();
}

// The choice is made for the whole block, so it waits for the last chunk.
void lay_out(const Chunk& chunk, const ChunkTarget& target) {
  const Layout layout(target.block, target.block_rows, chunk.depth);
  Chunk block = chunk;
  if (chunk.rows < target.block_rows) {
    const int64_t stride = padded_row_bytes(chunk.depth);
    block = {{.data = layout.body_end, .row_stride = stride, .col_stride = 1},
             target.block_rows,
             chunk.depth};
    block.bytes.type = chunk.bytes.type;
    copy_rows(chunk, chunk.bytes.type, block.bytes.writable_at(target.first_row, 0), stride);
    if (target.first_row + chunk.rows < target.block_rows) return;
  }
  const bool is_chained = block.depth >= tuning::kLeastChainedDepth && looks_narrow(block) &&
                          write_chains(block, layout);
  store(target.block, Layout::Header{block.depth, is_chained});
  if (is_chained) return;
  kSignTable.a.pack(block, {.block = layout.body,
                            .block_rows = block.rows,
                            .b_type = target.b_type,
                            .row_terms = target.row_terms - target.first_row});
}

// ---- Multiplying ----

using ChainWeights = __m256i[kChainQuads][2];  // b + 128, for the two halves of a panel

template <bool kAddsWords>
[[gnu::always_inline]] GEMM8_AVX2 void multiply_list(const Record* record, const Record* end,
                                                     const ChainWeights& weights, std::byte* sums) {
  const __m256i ones = _mm256_set1_epi16(1);
  for (; record < end; ++record) {
    __m256i start = _mm256_set1_epi32(load<int32_t>(record->starts));
    if (!kAddsWords) {
      start = _mm256_madd_epi16(_mm256_set1_epi32(load<int32_t>(&record->sums_offset)),
                                _mm256_set1_epi32(-128 * 65536));
    }
    __m256i chain[2] = {start, start};
#pragma GCC unroll 4
    for (int quad = 0; quad < kChainQuads; ++quad) {
      const __m256i a = _mm256_set1_epi32(load<int32_t>(record->values + quad * int64_t{kQuad}));
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const __m256i pairs = _mm256_maddubs_epi16(weights[quad][half], a);
        chain[half] = kAddsWords ? _mm256_add_epi16(chain[half], pairs)
                                 : _mm256_add_epi32(chain[half], _mm256_madd_epi16(pairs, ones));
        asm("" : "+x"(chain[half]));  // or the compiler reorders the sum, and runs out of registers
      }
    }
    std::byte* const row = sums + record->sums_offset;
#pragma GCC unroll 2
    for (int64_t half = 0; half < 2; ++half) {
      const __m256i wide = kAddsWords ? _mm256_madd_epi16(chain[half], ones) : chain[half];
      store_32(row + 32 * half, _mm256_add_epi32(wide, load_32(row + 32 * half)));
    }
  }
}

[[gnu::noinline, gnu::target("avx2")]] void multiply_panel(const Record* records,
                                                           std::span<const uint32_t> ends,
                                                           const std::byte* quads, Type b_type,
                                                           std::byte* sums) {
  constexpr int64_t kChainBytes = kChainDepth * kPanelColumns;
  for (size_t list = 0; list + 1 < ends.size(); ++list, quads += kChainBytes) {
    ChainWeights weights;
    __m256i norms[2] = {};
#pragma GCC unroll 8
    for (int64_t at = 0; at < kChainBytes / 32; ++at) {
      if (at % 2 == 0) __builtin_prefetch(quads + 2 * kChainBytes + 32 * at);
      const __m256i b =
          _mm256_xor_si256(load_32(quads + 32 * at), _mm256_set1_epi8(to_unsigned(b_type)));
      weights[at / 2][at % 2] = b;
      norms[at % 2] = _mm256_adds_epu16(norms[at % 2],
                                        pair_squares(_mm256_xor_si256(b, _mm256_set1_epi8(-128))));
    }
    const __m256i excess =
        excess_over(_mm256_max_epu16(norms[0], norms[1]), kMostNormOfB * kMostNormOfB);
    const Record *first = records + ends[list], *end = records + ends[list + 1];
    _mm256_testz_si256(excess, excess) != 0 ? multiply_list<true>(first, end, weights, sums)
                                            : multiply_list<false>(first, end, weights, sums);
  }
}

// Finds the sums of some rows over one panel. `earlier` has those of earlier blocks of K, or none.
GEMM8_AVX2 void find_sums(const Record* records, std::span<const uint32_t> ends,
                          std::span<const int8_t> centres, const std::byte* quads, Type b_type,
                          const OperandArg& earlier, std::byte* sums) {
  const int64_t rows = std::ssize(centres);
  std::byte* const column_sums = sums + rows * kSumsStride;
  std::memset(column_sums, 0, kLineBytes);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t at = 0; at < kLineBytes; at += 32) {
      store_32(sums + i * kSumsStride + at,
               earlier.data == nullptr ? _mm256_setzero_si256()
                                       : load_32(earlier.data + i * earlier.row_stride + at));
    }
  }
  multiply_panel(records, ends, quads, b_type, sums);
  const __m256i totals[2] = {load_32(column_sums), load_32(column_sums + 32)};
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t half = 0; half < 2; ++half) {
      std::byte* const place = sums + i * kSumsStride + 32 * half;
      const __m256i lost = _mm256_mullo_epi32(_mm256_set1_epi32(centres[i]), totals[half]);
      store_32(place, _mm256_add_epi32(load_32(place), lost));
    }
  }
}

void multiply(const BlockStep& step) {
  Factors& factors = step.args.factors;
  const auto header = load<Layout::Header>(factors.a.data);
  const Layout layout(const_cast<std::byte*>(factors.a.data), step.block.rows, header.depth);
  // A microkernel's A is laid out over all of K.
  const int64_t first = header.depth == step.depth ? 0 : step.first;
  if (!header.is_chained) {
    factors.a.data = layout.body + kSignTable.a.offset({}, layout.rows, first);
    return step.kernels.run(step.args, step.block.rows, step.block.columns);
  }

  const OperandArg partial = factors.partial;
  const Tiling::Band& kernels = step.kernels.full_height;
  factors.depth = 0;
  for (int64_t row = 0; row < layout.rows; row += layout.group_rows) {
    const int64_t rows = std::min(layout.group_rows, layout.rows - row);
    const std::span ends(
        layout.ends + row / layout.group_rows * layout.chains + first / kChainDepth,
        ceil_div(step.depth, kChainDepth) + 1);
    for (int64_t strip = 0; strip < step.block.columns; strip += kStripColumns) {
      const int64_t end = std::min(strip + kStripColumns, step.block.columns);
      for (int64_t column = strip; column < end; column += kPanelColumns) {
        OperandArg earlier = partial;
        if (earlier.data != nullptr) earlier.data += row * partial.row_stride + 4 * column;
        find_sums(layout.records, ends, std::span(layout.centres + row, rows),
                  factors.b + column / kPanelColumns * factors.panel_stride, step.shape.b_type,
                  earlier, factors.scratch + 4 * (column - strip));
      }
      factors.partial = {factors.scratch - 4 * strip, kSumsStride};
      call_kernel(end - strip == kStripColumns ? *kernels.whole : *kernels.tail, step.args, row,
                  row + rows, strip, end);
    }
  }
}

// The values are not known yet. This lies between the times for narrow ones and for any others.
double nanoseconds(const Shape& shape, Isa isa) {
  return kSignTable.nanoseconds(shape, isa) *
         (tuning::kChainedProduct + tuning::kChainOverhead / static_cast<double>(shape.n) +
          tuning::kChainOverhead / static_cast<double>(shape.k));
}

int64_t row_bytes(int64_t depth) {
  return Layout::kHeaderBytes + kSignTable.a.row_bytes(depth) + padded_row_bytes(depth);
}

Blocks blocks(const Shape& shape, const Machine& machine) {
  Blocks result = kSignTable.blocks(shape, machine);
  result.m =
      std::min(result.m, machine.l2_bytes * tuning::kMostChainBytesPerL2 / row_bytes(result.k));
  return result;
}

}  // namespace

extern constexpr KernelFamily kChains{
    .name = "chains",
    .isas = {Isa::avx2},
    .applies = [](const Shape& shape, Isa) { return shape.k >= tuning::kLeastChainedDepth; },
    .nanoseconds = nanoseconds,
    .tile = [](const Shape& shape, Isa isa,
               int64_t rows) { return kSignTable.tile(shape, isa, rows); },
    .blocks = blocks,
    .scratch_bytes =
        [](const Shape& shape, const Blocks& block) {
          return std::max(kSignTable.scratch_bytes(shape, block),
                          (std::min(block.m, tuning::kMostChainRows) + 1) * kSumsStride);
        },
    .a = {.row_bytes = row_bytes,
          .pack = lay_out,
          .offset = [](const GroupFormat&, int64_t, int64_t) { return int64_t{0}; }},
    .corrections = {.a_type = [](const Traits&) { return Type::s8; },
                    .takes_b_as_signed = true,
                    .leaves_row_terms = true},
    .emitter = jit::emit_sign_table,
    .multiply = multiply};

}  // namespace gemm8::detail
