// 3 x 3 convolution by Winograd's method F(2 x 2, 3 x 3), exactly, for AVX2.
//
// A square of 2 x 2 outputs depends on 4 x 4 inputs. Transforming those inputs and the filter to 16
// terms each leaves 16 products for each channel, in place of 36. A third transform turns the 16
// sums into the 4 outputs. The filter's transform has halves in it, so it is doubled in each
// direction: all terms are then integers that fit 16 bits, and each output comes out 4 times too
// large. With VNNI it would not pay, since 16-bit products run at half the rate of bytes.
#include "jit/x86/tile_nest.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/x86/words.hpp"
#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {

extern const KernelFamily kWinograd;

namespace {

constexpr int kSide = 4;  // of the inputs under a square, and of the terms
constexpr int kTerms = kSide * kSide;
constexpr int kTaps = 3;
constexpr int kTileRows = 4;  // squares that a kernel multiplies at once
static_assert(tuning::kWinogradSquares % kTileRows == 0);
constexpr int kWordLanes = 16;
constexpr int64_t kSumBytes = kStripColumns * int64_t{sizeof(int32_t)};  // of one term
constexpr int64_t kSquareSumBytes = kTerms * kSumBytes + kLineBytes;

int64_t term_bytes(int64_t channels) {
  return padded_row_bytes(2 * round_up(channels, kWordLanes));
}
int64_t square_input_bytes(int64_t channels) { return kTerms * term_bytes(channels) + kLineBytes; }
// A line holds two channels.
int64_t term_panel_bytes(int64_t channels) { return ceil_div(channels, 2) * kLineBytes; }

// The one-dimensional transforms, from and to every `step`th vector.
GEMM8_AVX2 void transform_taps(const __m256i* g, int step, __m256i* to, int to_step) {
  const __m256i ends = _mm256_add_epi16(g[0], g[2 * step]);
  to[0] = _mm256_add_epi16(g[0], g[0]);
  to[to_step] = _mm256_add_epi16(ends, g[step]);
  to[2 * to_step] = _mm256_sub_epi16(ends, g[step]);
  to[3 * to_step] = _mm256_add_epi16(g[2 * step], g[2 * step]);
}

GEMM8_AVX2 void transform_inputs(__m256i* d, int step) {
  const __m256i second = d[step], third = d[2 * step];
  d[0] = _mm256_sub_epi16(d[0], third);
  d[step] = _mm256_add_epi16(second, third);
  d[2 * step] = _mm256_sub_epi16(third, second);
  d[3 * step] = _mm256_sub_epi16(second, d[3 * step]);
}

GEMM8_AVX2 void transform_sums(__m256i* m, int step) {
  m[0] = _mm256_add_epi32(_mm256_add_epi32(m[0], m[step]), m[2 * step]);
  m[step] = _mm256_sub_epi32(_mm256_sub_epi32(m[step], m[2 * step]), m[3 * step]);
}

// The panel becomes 16 panels, one for each term.
GEMM8_AVX2 void transform_filters(const Shape& shape, const Panel& panel, std::byte* to) {
  const int64_t channels = shape.patches->channels;
  for (int64_t channel = 0; channel < channels; channel += 2) {
    for (int64_t half = 0; half < kLineBytes; half += 32) {
      __m256i taps[kTaps * kTaps], columns[kSide * kTaps], terms[kTerms];
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        const int64_t k = tap * channels + channel;
        const __m256i second = channel + 1 < channels
                                   ? packed_weights(panel.quads + half, k + 1, shape.b_type)
                                   : _mm256_setzero_si256();
        taps[tap] = join_words(packed_weights(panel.quads + half, k, shape.b_type), second);
      }
      for (int64_t x = 0; x < kTaps; ++x) transform_taps(taps + x, kTaps, columns + x, kTaps);
      for (int64_t y = 0; y < kSide; ++y)
        transform_taps(columns + y * kTaps, 1, terms + y * kSide, 1);
      for (int term = 0; term < kTerms; ++term) {
        store_32(to + term * term_panel_bytes(channels) + channel / 2 * kLineBytes + half,
                 terms[term]);
      }
    }
  }
}

template <bool kIsSigned>
[[gnu::always_inline]] GEMM8_AVX2 void transform_channels(const std::byte* const* pixels,
                                                          int64_t channel, int64_t count,
                                                          std::byte* to, int64_t term_stride) {
  __m256i d[kTerms];
#pragma GCC unroll 4
  for (int y = 0; y < kTerms; y += kSide) {
#pragma GCC unroll 4
    for (int x = y; x < y + kSide; ++x) {
      const __m128i bytes = load_up_to_16(pixels[x] + channel, count);
      d[x] = kIsSigned ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes);
    }
    transform_inputs(d + y, 1);
  }
#pragma GCC unroll 4
  for (int x = 0; x < kSide; ++x) {
    transform_inputs(d + x, kSide);
#pragma GCC unroll 4
    for (int term = x; term < kTerms; term += kSide) {
      store_32(to + term * term_stride + 2 * channel, d[term]);
    }
  }
}

template <bool kIsSigned>
GEMM8_AVX2 void transform_square(const std::byte* const* pixels, int64_t channels, std::byte* to) {
  const int64_t whole = round_down(channels, kWordLanes), stride = term_bytes(channels);
  for (int64_t channel = 0; channel < whole; channel += kWordLanes) {
    transform_channels<kIsSigned>(pixels, channel, kWordLanes, to, stride);
  }
  if (whole < channels) transform_channels<kIsSigned>(pixels, whole, channels - whole, to, stride);
}

// `outputs` has the four rows of sums that the square fills.
GEMM8_AVX2 void finish_square(const std::byte* sums, int64_t columns,
                              const std::array<std::byte*, 4> outputs) {
  for (int64_t at = 0; at < columns * 4; at += 32) {
    __m256i m[kTerms];
#pragma GCC unroll 4
    for (int y = 0; y < kTerms; y += kSide) {
#pragma GCC unroll 4
      for (int term = y; term < y + kSide; ++term) m[term] = load_32(sums + term * kSumBytes + at);
      transform_sums(m + y, 1);
    }
#pragma GCC unroll 2
    for (int x = 0; x < 2; ++x) {
      transform_sums(m + x, kSide);
      store_32(outputs[x] + at, _mm256_srai_epi32(m[x], 2));
      store_32(outputs[2 + x] + at, _mm256_srai_epi32(m[kSide + x], 2));
    }
  }
}

// Takes the squares of a block in batches, so that each term of the filter serves many.
class SquareBatch {
 public:
  explicit SquareBatch(const BlockStep& step)  // NOLINT(*-member-init)
      : step_(step),
        patches_(*step.shape.patches),
        sums_(step.args.factors.scratch),
        unwanted_(sums_ + tuning::kWinogradSquares * kSquareSumBytes),
        inputs_(unwanted_ + kSumBytes),
        padding_(inputs_ + tuning::kWinogradSquares * square_input_bytes(patches_.channels)) {
    std::fill_n(padding_, patches_.channels, static_cast<std::byte>(step.a_zero_point));
  }

  static int64_t scratch_bytes(const Shape& shape, const Blocks& /*blocks*/) {
    const int64_t channels = shape.patches->channels;
    return tuning::kWinogradSquares * (kSquareSumBytes + square_input_bytes(channels)) + kSumBytes +
           channels;
  }

  // The squares whose top row is `y`.
  void add_row(const ImagePart& part, int64_t y) {
    const Window& horizontal = patches_.horizontal;
    const std::byte* rows[kSide];
    for (int i = 0; i < kSide; ++i) rows[i] = input_row(patches_, step_.a, part.image, y + i);
    for (int64_t x = 0; x < horizontal.output; x += 2) {
      const std::byte* pixels[kTerms];
      for (int i = 0; i < kTerms; ++i) {
        const int64_t column = x + i % kSide - horizontal.pad;
        const bool is_inside =
            rows[i / kSide] != nullptr && column >= 0 && column < horizontal.input;
        pixels[i] = is_inside ? rows[i / kSide] + column * step_.a.row_stride : padding_;
      }
      const auto transform =
          step_.a.type == Type::s8 ? transform_square<true> : transform_square<false>;
      transform(pixels, patches_.channels,
                inputs_ + count_ * square_input_bytes(patches_.channels));
      for (int i = 0; i < 4; ++i) {
        const int64_t pixel = (y + i / 2) * horizontal.output + x + i % 2;
        const bool is_wanted =
            x + i % 2 < horizontal.output && pixel >= part.first && pixel < part.end;
        outputs_[count_][i] = is_wanted ? step_.sums.writable_at(part.start + pixel, 0) : unwanted_;
      }
      if (++count_ == tuning::kWinogradSquares) flush();
    }
  }

  void flush() {
    KernelArgs& args = step_.args;
    const std::byte* const filters = args.factors.b;
    const int64_t channels = patches_.channels;
    args.factors.depth = ceil_div(channels, 2);
    for (int term = 0; term < kTerms; ++term) {
      args.factors.a = {inputs_ + term * term_bytes(channels), square_input_bytes(channels)};
      args.factors.b = filters + term * term_panel_bytes(channels);
      args.operands[kPartialSums] = {sums_ + term * kSumBytes, kSquareSumBytes};
      // The rows past the last square hold anything, and their sums are not read.
      step_.kernels.run(args, round_up(count_, kTileRows), step_.block.columns);
    }
    args.factors.b = filters;
    for (int64_t i = 0; i < count_; ++i) {
      finish_square(sums_ + i * kSquareSumBytes, step_.block.columns, outputs_[i]);
    }
    count_ = 0;
  }

 private:
  const BlockStep& step_;
  const Patches& patches_;
  std::byte* const sums_;
  std::byte* const unwanted_;  // takes the outputs that lie outside the block
  std::byte* const inputs_;
  std::byte* const padding_;  // one pixel of it
  int64_t count_ = 0;
  std::array<std::array<std::byte*, 4>, tuning::kWinogradSquares> outputs_;
};

void multiply(const BlockStep& step) {
  const Patches& patches = *step.shape.patches;
  const int64_t width = patches.horizontal.output;
  SquareBatch batch(step);
  for_each_image(patches, step.block.row, step.block.rows, [&](const ImagePart& part) {
    for (int64_t y = part.first / width; y * width < part.end; y += 2) batch.add_row(part, y);
  });
  batch.flush();
}

bool applies(const Shape& shape, Isa /*isa*/) {
  const auto suits = [](const Window& window) {
    return window.taps == kTaps && window.stride == 1 && window.dilation == 1;
  };
  const int64_t largest_product =
      int64_t{shape.a_type == Type::u8 ? 255 : 128} * (shape.b_type == Type::u8 ? 255 : 128);
  return shape.patches && suits(shape.patches->vertical) && suits(shape.patches->horizontal) &&
         !shape.has_b_zero_point() && 4 * shape.k * largest_product <= INT32_MAX &&
         2 * shape.patches->horizontal.output <= tuning::kMostBlockPixels;
}

double nanoseconds(const Shape& shape, Isa isa) {
  const Patches& patches = *shape.patches;
  const int64_t images = shape.m / shape.rows_per_item;
  const auto squares = static_cast<double>(images * ceil_div(patches.vertical.output, 2) *
                                           ceil_div(patches.horizontal.output, 2));
  const auto channels = static_cast<double>(round_up(patches.channels, 2));
  const auto columns = static_cast<double>(round_up(shape.n, row_of(isa).lanes));
  const auto inputs = static_cast<double>(round_up(patches.channels, kWordLanes) *
                                          ceil_div(shape.n, kStripColumns));
  const double square =
      kTerms * columns * (channels + tuning::kWinogradIdleChannels) * tuning::kWordProduct +
      inputs * tuning::kWinogradInput + columns * tuning::kWinogradOutput + tuning::kWinogradSquare;
  const double filters =
      kWinograd.keeps_derived_b(shape) ? 0 : channels * columns * tuning::kWinogradFilter;
  return (squares * square + filters) / tuning::products_per_nanosecond(isa) +
         (shape.is_packed() ? 0 : shape.weights() / tuning::kWeightsPacked);
}

TileShape tile(const Shape& shape, Isa /*isa*/, int64_t /*rows*/) {
  return {.rows = kTileRows,
          .columns = kPanelColumns,
          .leftover_rows = 0,
          .row_step = 2 * shape.patches->horizontal.output};
}

// One strip of the filters stays in L2 beside the block's sums.
Blocks blocks(const Shape& shape, const Machine& machine) {
  return {rows_beside_b(shape, machine.l2_bytes / tuning::kL2ShareOfSlabSums / kSumBytes),
          kStripColumns, shape.k};
}

}  // namespace

constexpr KernelFamily kWinograd{
    .name = "winograd",
    .isas = {Isa::avx2},
    .applies = applies,
    .nanoseconds = nanoseconds,
    .tile = tile,
    .blocks = blocks,
    .scratch_bytes = SquareBatch::scratch_bytes,
    .a = {.reads_image = true},
    .b = {.panel_bytes = [](const Shape& shape,
                            int64_t) { return kTerms * term_panel_bytes(shape.patches->channels); },
          .derive = transform_filters,
          .most_kept_bytes = tuning::kMostKeptFilterBytes},
    .emitter = jit::emit_word_products,
    .multiply = multiply,
    .leaves_sums = true};

}  // namespace gemm8::detail
