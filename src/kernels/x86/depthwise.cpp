// Depthwise convolution. Each column is a channel, and K counts the taps, which are the pixels
// under the filter. jit/x86/depthwise_nest.hpp says how a kernel stacks rows of input.
//
// There are two families. With VNNI and plain s8 weights a stack is four rows of bytes. Otherwise
// it is two rows of s16, which leaves room to subtract the weights' zero points.
#include "jit/x86/depthwise_nest.hpp"
#include "src/base/x86/simd.hpp"
#include "src/kernels/band.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

using jit::DepthwiseWindow;

constexpr int64_t kMostTaps = 4096;

// Weight k of the eight columns of a panel that begin at `quads`, as s32.
GEMM8_AVX2 __m256i packed_weights(const std::byte* quads, int64_t k, Type type) {
  const __m256i top = _mm256_sll_epi32(load_32(quads + k / kQuad * kLineBytes),
                                       _mm_cvtsi32_si128(static_cast<int>(24 - k % kQuad * 8)));
  return type == Type::s8 ? _mm256_srai_epi32(top, 24) : _mm256_srli_epi32(top, 24);
}

// The output pixels that one band serves, and one call of the kernels for each row of them.
int64_t run_length(const Patches& patches) {
  return std::min(patches.horizontal.output, tuning::kMostDepthwiseRun);
}
bool runs_are_rows(const Patches& patches) {
  return run_length(patches) == patches.horizontal.output;
}

// Enough for the rows that two bands share to be a small part, and more if they fit L1.
int64_t band_output_rows(const Patches& patches, int64_t columns) {
  if (!runs_are_rows(patches)) return 1;
  const Window& vertical = patches.vertical;
  const int64_t width = patches.horizontal.span(run_length(patches));
  const auto rows_within = [&](int64_t bytes, int64_t channels) {
    return (bytes / (width * channels) - vertical.span()) / vertical.stride + 1;
  };
  const int64_t shared = vertical.span() - vertical.stride;
  const int64_t wanted = std::min(tuning::kBandRowsPerSharedRow * shared / vertical.stride,
                                  rows_within(tuning::kMostBandBytes, kStripColumns));
  return std::clamp<int64_t>(std::max(wanted, rows_within(tuning::kDepthwiseBandBytes, columns)), 1,
                             vertical.output);
}

int64_t band_bytes(const Patches& patches, int64_t columns) {
  return patches.vertical.span(band_output_rows(patches, columns)) *
         patches.horizontal.span(run_length(patches)) * columns;
}

template <int kStackRows>
class Depthwise {
 public:
  static bool applies(const Shape& shape, Isa /*isa*/) {
    if (kStackRows == kQuad && (shape.b_type != Type::s8 || shape.has_b_zero_point())) return false;
    const Patches& patches = *shape.patches;
    const int64_t most_side = tuning::kMostBandBytes / kStripColumns;
    return shape.k <= kMostTaps && patches.vertical.span(2) <= most_side &&
           patches.horizontal.span(run_length(patches)) <= most_side &&
           band_bytes(patches, std::min<int64_t>(shape.n, kStripColumns)) <= tuning::kMostBandBytes;
  }

  static double nanoseconds(const Shape& shape, Isa isa) {
    const double vectors = static_cast<double>(shape.m * ceil_div(shape.n, row_of(isa).lanes));
    return vectors * static_cast<double>(lines(*shape.patches)) / tuning::kDepthwiseSteps;
  }

  // The sums take the registers that the kernel and the epilogue leave.
  static TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
    const IsaRow& machine = row_of(isa);
    const Patches& patches = *shape.patches;
    const int64_t sums = machine.registers - (kStackRows == kQuad || machine.lanes == 16 ? 8 : 4);
    const int64_t vectors = std::clamp<int64_t>(ceil_div(shape.n, machine.lanes), 2, 4);
    const int64_t height = std::min({rows, run_length(patches), sums / vectors});
    return {.rows = static_cast<int>(height),
            .columns = 4 * machine.lanes,
            .leftover_rows = runs_are_rows(patches) ? run_length(patches) % height : 1,
            .variant = std::bit_cast<uint8_t>(window_of(patches)),
            .row_step = runs_are_rows(patches) ? run_length(patches) : 1};
  }

  // All the channels if they fit, since whole rows of input are quickest to copy.
  static Blocks blocks(const Shape& shape, const Machine& machine) {
    const int64_t per_column = band_bytes(*shape.patches, kStripColumns) / kStripColumns +
                               panel_bytes(shape, shape.k) / kPanelColumns;
    const int64_t columns = machine.l2_bytes / tuning::kL2ShareOfA / per_column;
    return {tuning::kMostBlockPixels, columns, shape.k};
  }

  // A block with fewer columns has a band of more rows.
  static int64_t scratch_bytes(const Shape& shape, const Blocks& block) {
    return table_bytes(shape) +
           std::max(band_bytes(*shape.patches, block.n), tuning::kDepthwiseBandBytes) +
           2 * kLineBytes;
  }

  static int64_t panel_bytes(const Shape& shape, int64_t /*depth*/) {
    return (1 + lines(*shape.patches)) * kLineBytes;
  }

  GEMM8_AVX2 static void derive(const Shape& shape, const Panel& panel, std::byte* to) {
    constexpr int kBits = 32 / kStackRows;
    const int64_t height = shape.patches->vertical.taps, width = shape.patches->horizontal.taps;
    const __m256i mask = _mm256_set1_epi32((1 << kBits) - 1);
    for (int64_t column = 0; column < kPanelColumns; column += 8) {
      const __m256i zero_points = load_32(panel.zero_points + column);
      __m256i sums = _mm256_setzero_si256();
      std::byte* line = to + column * kQuad;
      for (int64_t top = 0; top < height; top += kStackRows) {
        for (int64_t x = 0; x < width; ++x) {
          __m256i stack = _mm256_setzero_si256();
          for (int64_t y = std::min(top + kStackRows, height); y-- > top;) {
            const __m256i weights = _mm256_sub_epi32(
                packed_weights(panel.quads + column * kQuad, y * width + x, shape.b_type),
                zero_points);
            sums = _mm256_sub_epi32(sums, weights);
            stack =
                _mm256_or_si256(_mm256_slli_epi32(stack, kBits), _mm256_and_si256(weights, mask));
          }
          store_32(line += kLineBytes, stack);
        }
      }
      store_32(to + column * kQuad, sums);
    }
  }

  static void multiply(const BlockStep& step) {
    const Patches& patches = *step.shape.patches;
    const int64_t width = patches.horizontal.output;
    const int64_t most_rows = band_output_rows(patches, step.block.columns);
    for_each_image(patches, step.block.row, step.block.rows, [&](const ImagePart& part) {
      for (int64_t pixel = part.first; pixel < part.end;) {
        const int64_t y = pixel / width, x = pixel % width;
        const int64_t run = std::min({run_length(patches), width - x, part.end - pixel});
        const int64_t rows = std::min(most_rows, (part.end - pixel) / run);
        multiply_band(step, {part.image, y, rows, x, run}, part.start + pixel);
        pixel += rows * run;
      }
    });
  }

 private:
  static int64_t lines(const Patches& patches) {
    return ceil_div(patches.vertical.taps, kStackRows) * patches.horizontal.taps;
  }
  static int64_t table_bytes(const Shape& shape) {
    return round_up(lines(*shape.patches) * int64_t{sizeof(int64_t)}, kLineBytes);
  }

  // In any other window neighbouring outputs share little, and each tap across is a segment.
  static bool shares_pixels(const Window& window) {
    return window.dilation == 1 && window.taps <= DepthwiseWindow::kMostTaps &&
           window.stride <= DepthwiseWindow::kMostStride;
  }
  static DepthwiseWindow window_of(const Patches& patches) {
    const Window& window = patches.horizontal;
    return {.taps = static_cast<uint8_t>(shares_pixels(window) ? window.taps : 1),
            .stride = static_cast<uint8_t>(shares_pixels(window) ? window.stride : 1),
            .short_rows = static_cast<uint8_t>(patches.vertical.taps % kStackRows)};
  }

  // `outputs` is in output pixels, and begins at `block_row`.
  static void multiply_band(const BlockStep& step, const BandArea& outputs, int64_t block_row) {
    const Patches& patches = *step.shape.patches;
    const Window &vertical = patches.vertical, &horizontal = patches.horizontal;
    const int64_t channels = step.block.columns;
    const BandArea area{outputs.image, outputs.top * vertical.stride, vertical.span(outputs.rows),
                        outputs.left * horizontal.stride, horizontal.span(outputs.width)};
    Factors& factors = step.args.factors;
    std::byte* const band = factors.scratch + table_bytes(step.shape);
    const View input = step.a.data == nullptr ? step.a : step.a.from(0, step.block.column);
    copy_band({patches, input, channels, step.a_zero_point, Type::u8}, area, band);

    const int64_t row_bytes = area.width * channels;
    const int64_t across = shares_pixels(horizontal) ? 1 : horizontal.taps;
    auto* offset = reinterpret_cast<int64_t*>(factors.scratch);
    factors.segments = offset;
    factors.segment_count = vertical.taps / kStackRows * across;
    factors.depth = across;
    for (int64_t top = 0; top < vertical.taps; top += kStackRows) {
      for (int64_t x = 0; x < across; ++x) {
        *offset++ = top * vertical.dilation * row_bytes + x * horizontal.dilation * channels;
      }
    }
    const int64_t output_step = horizontal.stride * channels;
    factors.a.row_stride = shares_pixels(horizontal) ? channels : output_step;
    factors.a.col_stride = vertical.dilation * row_bytes;
    for (int64_t y = 0; y < outputs.rows; ++y, block_row += outputs.width) {
      // The kernel counts pixels from the block's first, which may lie far outside the band.
      factors.a.data = std::bit_cast<const std::byte*>(reinterpret_cast<uintptr_t>(band) +
                                                       y * vertical.stride * row_bytes -
                                                       block_row * output_step);
      step.kernels.for_each_call(outputs.width, channels,
                                 [&](const Kernel& kernel, int64_t first, int64_t end,
                                     int64_t column, int64_t end_column) {
                                   call_kernel(kernel, step.args, block_row + first,
                                               block_row + end, column, end_column);
                                 });
    }
  }
};

template <int kStackRows>
constexpr KernelFamily depthwise_family(const char* name, IsaSet isas, jit::Emitter emitter) {
  using Family = Depthwise<kStackRows>;
  return {.name = name,
          .kind = Kind::depthwise,
          .isas = isas,
          .applies = Family::applies,
          .nanoseconds = Family::nanoseconds,
          .tile = Family::tile,
          .blocks = Family::blocks,
          .scratch_bytes = Family::scratch_bytes,
          .a = {.reads_image = true},
          .b = {.panel_bytes = Family::panel_bytes,
                .derive = Family::derive,
                .most_kept_bytes = tuning::kMostKeptFilterBytes},
          .corrections = {.a_type = [](const Traits&) { return Type::u8; },
                          .subtracts_a_zero_point = true,
                          .subtracts_b_zero_point = true},
          .emitter = emitter,
          .multiply = Family::multiply};
}

}  // namespace

extern constexpr KernelFamily kDepthwiseVnni = depthwise_family<kQuad>(
    "depthwise_vnni", {Isa::avx_vnni, Isa::avx512_vnni}, jit::emit_depthwise_bytes);
extern constexpr KernelFamily kDepthwise = depthwise_family<2>(
    "depthwise", {Isa::avx2, Isa::avx_vnni, Isa::avx512_vnni}, jit::emit_depthwise_words);

}  // namespace gemm8::detail
