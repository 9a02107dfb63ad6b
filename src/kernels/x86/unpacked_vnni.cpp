// A plain B with contiguous rows under a few rows of A, on AVX512-VNNI. Its quads are made in
// registers and multiplied at once, since storing them would take longer than the products.
//
// A few rows of B are read side by side from end to end, and the sums stay in L1.
#include "src/base/x86/quads.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

extern const KernelFamily kVnni;

namespace {

constexpr int64_t kMostRows = 6;    // with more, packing B is faster
constexpr int kMostRowsAtOnce = 5;  // whose sums take 20 registers
constexpr int64_t kBandDepth = 16;
constexpr int64_t kSumBytes = sizeof(int32_t);

struct Row {
  const std::byte* a;  // readable to the end of its last band
  std::byte* sums;
};

// One band of B, from its first column on.
struct Band {
  const std::byte* b;
  int64_t stride;
  int64_t k, depth, columns;
  bool starts_sums;
};

template <int kRows, bool kHasSignedB, bool kIsWhole>
[[gnu::always_inline]] GEMM8_AVX512 void add_strip(const Row* rows, const Band& band,
                                                   int64_t column) {
  const __mmask64 columns =
      kIsWhole ? ~0ULL : _bzhi_u64(~0ULL, std::min<int64_t>(band.columns - column, 64));
  __m512i sums[kRows][4];
#pragma GCC unroll 20
  for (int at = 0; at < kRows * 4; ++at) {
    const std::byte* from = rows[at / 4].sums + column * kSumBytes + at % 4 * kLineBytes;
    sums[at / 4][at % 4] = band.starts_sums ? _mm512_setzero_si512() : _mm512_load_si512(from);
  }
#pragma GCC unroll 4
  for (int64_t k = 0; k < kBandDepth; k += kQuad) {
    __m512i b[kQuad];
#pragma GCC unroll 4
    for (int i = 0; i < kQuad; ++i) {
      const std::byte* from = band.b + (k + i) * band.stride + column;
      b[i] = kIsWhole ? _mm512_loadu_si512(from)
                      : _mm512_maskz_loadu_epi8(k + i < band.depth ? columns : 0, from);
    }
    interleave_rows(b);
#pragma GCC unroll 5
    for (int i = 0; i < kRows; ++i) {
      const __m512i a = _mm512_set1_epi32(load<int32_t>(rows[i].a + band.k + k));
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v) {
        sums[i][v] = kHasSignedB ? _mm512_dpbusd_epi32(sums[i][v], a, b[v])
                                 : _mm512_dpbusd_epi32(sums[i][v], b[v], a);
      }
    }
  }
#pragma GCC unroll 20
  for (int at = 0; at < kRows * 4; ++at) {
    _mm512_store_si512(rows[at / 4].sums + column * kSumBytes + at % 4 * kLineBytes,
                       sums[at / 4][at % 4]);
  }
}

// By value, so that no store of sums can alias them.
template <int kRows, bool kHasSignedB>
GEMM8_AVX512 void add_band(const Row* first_row, const Band band) {
  Row rows[kRows];
  std::copy_n(first_row, kRows, rows);
  const int64_t whole = band.depth == kBandDepth ? round_down(band.columns, kStripColumns) : 0;
  for (int64_t j = 0; j < whole; j += kStripColumns)
    add_strip<kRows, kHasSignedB, true>(rows, band, j);
  for (int64_t j = whole; j < band.columns; j += kStripColumns) {
    add_strip<kRows, kHasSignedB, false>(rows, band, j);
  }
}

template <bool kHasSignedB>
constexpr std::array kBandAdders{add_band<1, kHasSignedB>, add_band<2, kHasSignedB>,
                                 add_band<3, kHasSignedB>, add_band<4, kHasSignedB>,
                                 add_band<kMostRowsAtOnce, kHasSignedB>};

// The interleaving leaves group j of four columns from each 128 bits in vector j.
GEMM8_AVX512 void put_in_order(std::byte* sums, int64_t columns) {
  for (int64_t j = 0; j < columns; j += kStripColumns, sums += 4 * kLineBytes) {
    __m512i strip[4];
    for (int64_t v = 0; v < 4; ++v) strip[v] = _mm512_load_si512(sums + v * kLineBytes);
    transpose_quarters(strip);
    for (int64_t v = 0; v < 4; ++v) _mm512_store_si512(sums + v * kLineBytes, strip[v]);
  }
}

// The sums of the columns, where they are needed, are the products with one more row, of ones.
int64_t row_count(const Shape& shape, int64_t rows) {
  return rows + (kVnni.needs_column_sums(shape) ? 1 : 0);
}

void multiply(const BlockStep& step) {
  const Factors& factors = step.args.factors;
  std::array<Row, kMostRows + 1> rows;
  for (int64_t i = 0; i < step.block.rows; ++i) {
    rows[i] = {factors.a.data + i * factors.a.row_stride, step.sums.writable_at(i, 0)};
  }
  const int64_t count = row_count(step.shape, step.block.rows);
  if (count > step.block.rows) {
    std::byte* const ones =
        factors.scratch + round_up(step.block.columns, kStripColumns) * kSumBytes;
    std::memset(ones, 1, round_up(step.depth, kBandDepth));
    rows[count - 1] = {ones, factors.scratch};
    step.args.operands[kColumnSums] = {factors.scratch, 0, kSumBytes};
  }
  const auto& adders = step.b.type == Type::s8 ? kBandAdders<true> : kBandAdders<false>;
  const int64_t at_once = ceil_div(count, ceil_div(count, kMostRowsAtOnce));
  for (int64_t k = 0; k < step.depth; k += kBandDepth) {
    const Band band{
        step.b.at(step.first + k, step.block.column), step.b.row_stride,  k,
        std::min(kBandDepth, step.depth - k),         step.block.columns, step.first + k == 0};
    for (int64_t i = 0; i < count; i += at_once)
      adders[std::min(at_once, count - i) - 1](&rows[i], band);
  }
  if (step.first + step.depth < step.shape.k) return;
  for (int64_t i = 0; i < count; ++i) put_in_order(rows[i].sums, step.block.columns);
}

double nanoseconds(const Shape& shape, Isa isa) {
  const int64_t rows = row_count(shape, shape.m);
  const double weights =
      padded_products(shape, kStripColumns, kBandDepth) / static_cast<double>(shape.m);
  return weights *
             (static_cast<double>(rows) / tuning::products_per_nanosecond(isa) +
              static_cast<double>(ceil_div(rows, kMostRowsAtOnce)) / tuning::kWeightsInterleaved) +
         gathering_nanoseconds(shape);
}

Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t room = machine.l1_bytes / tuning::kL1ShareOfChunk / shape.m;
  return {shape.m, std::min(room / kSumBytes, tuning::kMostBlockDepth),
          depth_block(shape.k, tuning::kMostBlockDepth)};
}

}  // namespace

extern constexpr KernelFamily kUnpackedVnni{
    .name = "unpacked_vnni",
    .isas = {Isa::avx512_vnni},
    .applies = [](const Shape& shape,
                  Isa) { return shape.m <= kMostRows && shape.b_layout == BLayout::by_rows; },
    .nanoseconds = nanoseconds,
    .tile =
        [](const Shape& shape, Isa, int64_t) {
          return TileShape{static_cast<int>(shape.m), kStripColumns, kBandDepth};
        },
    .blocks = blocks,
    .scratch_bytes =
        [](const Shape&, const Blocks& block) {
          return round_up(block.n, kStripColumns) * kSumBytes + round_up(block.k, kBandDepth);
        },
    .b = {.reads_plain_b = true},
    .corrections = {.a_type = [](const Traits& traits) { return kVnni.kernel_a_type(traits); }},
    .multiply = multiply,
    .leaves_sums = true};

}  // namespace gemm8::detail
