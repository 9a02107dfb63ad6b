// Convolution by Winograd's method F(4 x 4, 3 x 3), exactly.
//
// A square of 4 x 4 outputs depends on 6 x 6 inputs. Transforming those inputs and the filter to 36
// terms each leaves 36 products for each channel, in place of 144. A third transform turns the 36
// sums into the 16 outputs. The products have 16 bits, so with VNNI they run at half the rate of
// bytes, and on AVX2 at nearly the same.
//
// The method evaluates polynomials at six points. With 0, 1, -1, 2, -1/2 and infinity, and the
// filter times 30 along each axis, all terms are integers that fit 16 bits: those of the input
// reach 98 * 255, and those of the filter 225 * 128. Each output then comes out 900 times too
// large, modulo 2^32. That loses only two bits, where the usual points would lose six.
#include <cstring>
#include <utility>

#include "jit/x86/tile_nest.hpp"
#include "src/base/transpose.hpp"
#include "src/kernels/band.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/x86/winograd_transforms.hpp"

namespace gemm8::detail {
namespace {

using namespace winograd;

constexpr int64_t kMostDepth = INT32_MAX / 4 / (255 * 128);
constexpr int kLeftoverRows = 2;  // of the tile for the last squares, which may reach past them
constexpr int64_t kStripPanels = kStripColumns / kPanelColumns;

int64_t squares_along(const Window& window) { return ceil_div(window.output, kOutputSide); }
int64_t squares_per_image(const Patches& patches) {
  return squares_along(patches.vertical) * squares_along(patches.horizontal);
}

// Of the terms of one square's input.
int64_t input_bytes(const Patches& patches) {
  return padded_row_bytes(SlotMap::bytes(patches, input_slot_bytes(patches)));
}

// Of the terms of one panel of the filter, which take about eight times its room.
int64_t filter_bytes(const Patches& patches) {
  return padded_row_bytes(SlotMap::bytes(patches, filter_slot_bytes(patches)));
}

int64_t whole_filter_bytes(const Shape& shape) {
  return ceil_div(shape.n, kPanelColumns) * filter_bytes(*shape.patches);
}

// If not, the terms are made for one tile of columns at a time, so that they are used from L2.
bool keeps_filter(const Shape& shape) {
  return shape.keeps_b && whole_filter_bytes(shape) <= tuning::kMostKeptFilterBytes / shape.count;
}

// Where things lie in scratch.
struct Layout {
  Layout(const Shape& shape, int64_t pixels) {
    const Patches& patches = *shape.patches;
    const Window& horizontal = patches.horizontal;
    const int64_t rows = ceil_div(pixels, horizontal.output);
    const int64_t images = ceil_div(rows - 1, patches.vertical.output) + 1;
    const int64_t most_squares = std::min(rows, (rows + images * (kOutputSide - 1)) / kOutputSide) *
                                 squares_along(horizontal);
    const int64_t panels = std::min(ceil_div(shape.n, kPanelColumns), kStripPanels);
    // A piece of one tap reaches a stride further on each side.
    band_width = horizontal.span(kOutputSide * squares_along(horizontal)) + 2 * horizontal.stride;
    sum_bytes = panels * kLineBytes;
    term_bytes = padded_row_bytes(tuning::kWinogradSquares * sum_bytes);
    square_bytes = input_bytes(patches);

    filter = kTerms * term_bytes;
    inputs = filter + (keeps_filter(shape) ? 0 : panels * filter_bytes(patches));
    squares = inputs + (most_squares + kLeftoverRows - 1) * square_bytes;
    band = squares + round_up(most_squares * int64_t{sizeof(Square)}, kLineBytes);
    end = band + patches.vertical.span(kOutputSide) * band_width * patches.channels;
  }

  int64_t sum_bytes, term_bytes;  // the sums come first: for each term, those of each square
  int64_t filter;
  int64_t inputs, square_bytes;  // they stay for all columns of a block
  int64_t squares;
  int64_t band, band_width;  // of the input under one row of squares
  int64_t end;
};

class Block {
 public:
  explicit Block(const BlockStep& step)
      : step_(step),
        patches_(*step.shape.patches),
        input_slots_(patches_, input_slot_bytes(patches_)),
        filter_slots_(patches_, filter_slot_bytes(patches_)),
        layout_(step.shape, step.block.rows),
        transforms_(transforms_for(step.isa, patches_.channels)),
        scratch_(step.args.factors.scratch),
        inputs_(strided_view(scratch_ + layout_.inputs, Type::u8, layout_.square_bytes, 1)),
        squares_(reinterpret_cast<Square*>(scratch_ + layout_.squares)) {}

  void multiply() const {
    const int64_t count = transform_input();
    for (int term = 0; term < kTerms; ++term) {
      if (input_slots_.runs[term].slots == 0) std::memset(sums_of(term), 0, layout_.term_bytes);
    }
    Factors& factors = step_.args.factors;
    if (keeps_filter(step_.shape))
      return multiply_columns(factors.b, {0, count, 0, step_.block.columns});

    const std::byte* quads = factors.b;
    const int64_t quads_stride = std::exchange(factors.panel_stride, filter_bytes(patches_));
    const int64_t width = step_.kernels.full_height.columns;
    std::byte* const filter = scratch_ + layout_.filter;
    for (int64_t column = 0; column < step_.block.columns; column += width) {
      const int64_t columns = std::min(width, step_.block.columns - column);
      for (int64_t panel = 0; panel * kPanelColumns < columns; ++panel, quads += quads_stride) {
        transforms_.filter(patches_, filter_slots_, quads, filter + panel * factors.panel_stride);
      }
      multiply_columns(filter, {0, count, column, columns});
    }
  }

 private:
  std::byte* sums_of(int term) const { return scratch_ + term * layout_.term_bytes; }

  // Gives the number of squares.
  int64_t transform_input() const {
    const int64_t width = patches_.horizontal.output;
    int64_t count = 0;
    for_each_image(patches_, step_.block.row, step_.block.rows, [&](const ImagePart& part) {
      for (int64_t y = part.first / width, end = part.end / width; y < end; y += kOutputSide) {
        if (step_.has_new_a) transform_row(part, y, std::min<int64_t>(end - y, kOutputSide), count);
        count += squares_along(patches_.horizontal);
      }
    });
    return count;
  }

  // The squares from number `square` on, which begin in row `y` of an image.
  void transform_row(const ImagePart& part, int64_t y, int64_t height, int64_t square) const {
    const Window &vertical = patches_.vertical, &horizontal = patches_.horizontal;
    const int64_t channels = patches_.channels, rows = vertical.span(height);
    std::byte* const band = scratch_ + layout_.band;
    copy_band({patches_, step_.a, channels, step_.a_zero_point, Type::u8},
              {part.image, y * vertical.stride, rows, -horizontal.stride, layout_.band_width},
              band);
    for (const SlotMap::OfPiece& piece : input_slots_.pieces) {
      Pixels pixels{.step = horizontal.stride * channels,
                    .channels = channels,
                    .squares = squares_along(horizontal)};
      const int64_t left = horizontal.stride + piece.horizontal.origin;
      for (int i = 0; i < kSide; ++i) {
        // No output depends on a row outside the band, so any other will do.
        const int64_t row =
            std::clamp<int64_t>(piece.vertical.origin + i * vertical.stride, 0, rows - 1);
        pixels.rows[i] = band + (row * layout_.band_width + left) * channels;
      }
      transforms_.input(pixels, piece, inputs_.from(square, 0));
    }
    for (int64_t x = 0; x < horizontal.output; x += kOutputSide) {
      const int64_t width = std::min<int64_t>(horizontal.output - x, kOutputSide);
      squares_[square++] = {static_cast<int32_t>(part.start + y * horizontal.output + x),
                            static_cast<int16_t>(height), static_cast<int16_t>(width)};
    }
  }

  // The rows of `part` are squares. They go in batches, whose sums stay in the caches.
  void multiply_columns(const std::byte* filter, const Region& part) const {
    KernelArgs& args = step_.args;
    const int64_t height = step_.kernels.rows;
    const int64_t batch =
        even_block(part.rows, round_down(tuning::kWinogradSquares, height), height);
    for (int64_t first = 0; first < part.rows; first += batch) {
      const int64_t count = std::min(batch, part.rows - first);
      for (int term = 0; term < kTerms; ++term) {
        const SlotMap::Run& run = input_slots_.runs[term];
        if (run.slots == 0) continue;
        args.factors.depth = run.slots * patches_.channels / 2;
        args.factors.a = operand_arg(inputs_.from(first, run.offset));
        args.factors.b = filter + filter_slots_.runs[term].offset;
        args.operands[kPartialSums] = {sums_of(term), layout_.sum_bytes};
        step_.kernels.run(args, count, part.columns);
      }
      transforms_.output({sums_of(0), layout_.term_bytes, layout_.sum_bytes}, part.columns,
                         std::span(squares_ + first, count), patches_.horizontal.output,
                         step_.sums.from(0, part.column));
    }
  }

  const BlockStep& step_;
  const Patches& patches_;
  const SlotMap input_slots_, filter_slots_;
  const Layout layout_;
  const Transforms& transforms_;
  std::byte* const scratch_;
  const View inputs_;
  Square* const squares_;
};

bool applies(const Shape& shape, Isa /*isa*/) {
  if (!shape.patches || shape.b_type != Type::s8 || shape.has_b_zero_point()) return false;
  const Patches& patches = *shape.patches;
  return patches.channels >= kLeastChannels && patches.channels % kQuad == 0 &&
         shape.k <= kMostDepth && can_be_cut(patches.vertical) && can_be_cut(patches.horizontal) &&
         patches.horizontal.output <= tuning::kMostBlockPixels &&
         std::max(squares_along(patches.horizontal) * input_bytes(patches),
                  kStripPanels * filter_bytes(patches)) <= tuning::kMostBandBytes;
}

double nanoseconds(const Shape& shape, Isa isa) {
  const Patches& patches = *shape.patches;
  const int lanes = row_of(isa).lanes;
  const int64_t images = shape.m / shape.rows_per_item;
  const auto squares = static_cast<double>(images * squares_per_image(patches));
  const auto columns = static_cast<double>(round_up(shape.n, lanes));
  const auto channels = static_cast<double>(patches.channels);
  const double pieces = pieces_of(patches.vertical).size() * pieces_of(patches.horizontal).size();

  const double products = squares * slot_count(patches) * channels * columns *
                          (isa == Isa::avx2 ? tuning::kWordProduct : tuning::kVnniWordProduct);
  const double transforms =
      squares * (pieces * channels * tuning::kWinogradInput + columns * tuning::kWinogradOutput);
  const double filter =
      keeps_filter(shape)
          ? static_cast<double>(whole_filter_bytes(shape)) / tuning::kTermBytesFetched
          : pieces * channels * columns * tuning::kWinogradFilter / lanes;
  return products / tuning::products_per_nanosecond(isa) + transforms / lanes + filter +
         band_nanoseconds(shape) +
         (shape.is_packed() ? 0 : shape.weights() / tuning::kWeightsPacked);
}

// The squares of a small image are best covered by tiles of one height.
int tile_rows(const Patches& patches) {
  constexpr int kUsualRows = 6, kLeastRows = 4;
  const int64_t squares = squares_per_image(patches);
  for (int rows = kUsualRows; rows >= kLeastRows && squares <= 2 * tuning::kWinogradSquares;
       --rows) {
    if (squares % rows == 0) return rows;
  }
  return kUsualRows;
}

TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const bool prefetches = keeps_filter(shape) && static_cast<double>(whole_filter_bytes(shape)) >
                                                     tuning::kBytesWorthPrefetching;
  return {
      .rows = rows <= kLeftoverRows ? kLeftoverRows : tile_rows(*shape.patches),
      .columns = row_of(isa).registers == 32 ? kStripColumns : kPanelColumns,
      .leftover_rows = kLeftoverRows,
      .variant = jit::TileVariant{prefetches ? jit::Prefetch::onward : jit::Prefetch::near}.bits(),
      .row_step = kOutputSide * shape.patches->horizontal.output};
}

// The sums of a block stay in L2, unless each block has to transform the filter again.
Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t squares = machine.l2_bytes * tuning::kMostPanelsPerL2 / input_bytes(*shape.patches);
  return {std::min(squares * kOutputSide * kOutputSide,
                   keeps_filter(shape) ? tuning::kMostBlockRows : 2 * tuning::kMostBlockRows),
          kStripColumns, shape.k};
}

void derive(const Shape& shape, const Panel& panel, std::byte* to) {
  const Patches& patches = *shape.patches;
  transforms_for(Isa::avx2, patches.channels)
      .filter(patches, SlotMap(patches, filter_slot_bytes(patches)), panel.quads, to);
}

}  // namespace

extern constexpr KernelFamily kWinograd{
    .name = "winograd",
    .isas = {Isa::avx2, Isa::avx_vnni, Isa::avx512_vnni},
    .applies = applies,
    .nanoseconds = nanoseconds,
    .tile = tile,
    .blocks = blocks,
    .scratch_bytes = [](const Shape& shape,
                        const Blocks& block) { return Layout(shape, block.m).end; },
    .a = {.reads_image = true},
    .b = {.panel_bytes =
              [](const Shape& shape, int64_t) {
                return keeps_filter(shape) ? filter_bytes(*shape.patches) : 0;
              },
          .derive = derive,
          .most_kept_bytes = tuning::kMostKeptFilterBytes},
    .corrections = {.a_type = [](const Traits&) { return Type::u8; }},
    .emitter = jit::emit_word_products,
    .multiply = [](const BlockStep& step) { Block(step).multiply(); },
    .leaves_sums = true};

}  // namespace gemm8::detail
