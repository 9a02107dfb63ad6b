// The exact family for AVX2 with many rows and a small B. It is sign_flip (slabs.cpp) with the
// sides exchanged: B is split into magnitudes and signs, so A needs no laying out.
#include "jit/x86/tile_nest.hpp"
#include "src/base/x86/simd.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

extern const KernelFamily kSignMirror;

namespace {

constexpr int kTileVectors = 8;
constexpr int kMirrorBytesPerWeight = 2;

// For each weight the kernel adds |b| * (a ^ flips), which is a * b plus what it adds for a = 0. So
// its sums start from minus those of a row of zeros.
GEMM8_AVX2 void mirror_panel(const Shape& shape, const Panel& panel, std::byte* to) {
  const std::byte* const quads = panel.quads;
  const int64_t depth = panel.depth;
  const __m256i a_to_signed = _mm256_set1_epi8(shape.a_type == Type::u8 ? -128 : 0);
  const __m256i b_to_signed = _mm256_set1_epi8(shape.b_type == Type::u8 ? -128 : 0);
  __m256i starts[2] = {};
  for (int64_t quad = 0; quad * kQuad < depth; ++quad) {
    for (int half = 0; half < 2; ++half) {
      const __m256i b =
          _mm256_xor_si256(load_32(quads + quad * kLineBytes + half * 32), b_to_signed);
      const __m256i magnitudes = _mm256_abs_epi8(b);
      const __m256i flips =
          _mm256_xor_si256(_mm256_cmpgt_epi8(_mm256_setzero_si256(), b), a_to_signed);
      store_32(to + (2 * quad + 1) * kLineBytes + half * 32, magnitudes);
      store_32(to + (2 * quad + 2) * kLineBytes + half * 32, flips);
      starts[half] = _mm256_sub_epi32(
          starts[half],
          _mm256_madd_epi16(_mm256_maddubs_epi16(magnitudes, flips), _mm256_set1_epi16(1)));
    }
  }
  for (int half = 0; half < 2; ++half) store_32(to + half * 32, starts[half]);
}

double nanoseconds(const Shape& shape, Isa isa) {
  const double products = padded_products(shape, row_of(isa).lanes, kQuad);
  const double deriving = kSignMirror.keeps_derived_b(shape)
                              ? 0
                              : products / static_cast<double>(shape.m) * tuning::kMirrorWeight;
  const double multiplying = (products * tuning::kFourInstructionProduct + deriving) /
                             tuning::products_per_nanosecond(isa);
  const double bytes = kMirrorBytesPerWeight * shape.weights();
  const double fetching = bytes > tuning::kBytesThatStayInL1 ? bytes / tuning::kWeightsFetched : 0;
  return std::max(multiplying, fetching) + preparing_nanoseconds(shape);
}

// B is small, so what counts is to go through A and C in order.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const int most_rows = shape.n <= row_of(isa).lanes ? kTileVectors : kTileVectors / 2;
  return {.rows = static_cast<int>(std::min<int64_t>(rows, most_rows)),
          .columns = kPanelColumns,
          .depth_step = kQuad,
          .stops_at_k = shape.k >= kQuad,
          .variant = jit::TileVariant{.goes_along_rows = true}.bits()};
}

// All of a block's B is read for each row of tiles.
Blocks blocks(const Shape& shape, const Machine& machine) {
  Blocks result = panel_blocks(shape, machine);
  result.n = machine.l2_bytes / tuning::kL2ShareOfMirror /
             (kMirrorBytesPerWeight * std::max<int64_t>(result.k, kPanelDepthStep));
  return result;
}

}  // namespace

constexpr KernelFamily kSignMirror{
    .name = "sign_mirror",
    .isas = {Isa::avx2},
    .nanoseconds = nanoseconds,
    .tile = tile,
    .blocks = blocks,
    .b = {.panel_bytes =
              [](const Shape&, int64_t depth) {
                return (1 + kMirrorBytesPerWeight * ceil_div(depth, kQuad)) * kLineBytes;
              },
          .derive = mirror_panel,
          .most_kept_bytes = tuning::kMostKeptMirrorBytes},
    .corrections = {.takes_b_as_signed = true},
    .emitter = jit::emit_sign_mirror};

}  // namespace gemm8::detail
