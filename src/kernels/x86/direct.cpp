// Convolution without gathering patches.
//
// With channels last, the pixels under one row of the filter are contiguous bytes. So a patch is a
// few segments, at offsets that are the same for every output pixel, and a kernel needs only a
// pointer for each pixel. To make that hold at the borders too, the rows of input under a block are
// first copied into a band (kernels/band.hpp), which holds each value once.
//
// Where the filter has parts (Patches::parts), each tile of columns takes its own channels from
// every pixel, so each tap is a segment.
//
// There is one such family for each product family that reads A as it lies.
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "jit/x86/tile_nest.hpp"
#include "src/kernels/band.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

extern const KernelFamily kVnni, kSignMirror;

namespace {

// Larger ones are left to the families that cut K into blocks.
constexpr int64_t kMostDepth = 2 * tuning::kMostBlockDepth;

// Whether the taps along a row of the filter read bytes without gaps between them.
bool has_adjacent_taps(const Patches& patches) {
  return patches.horizontal.dilation == 1 && patches.parts == 1;
}

// How K is cut in the band. The kernel rounds each segment up to whole quads.
struct Segments {
  int64_t count, bytes;

  explicit Segments(const Shape& shape)
      : count(shape.patches->vertical.taps *
              (has_adjacent_taps(*shape.patches) ? 1 : shape.patches->horizontal.taps)),
        bytes(shape.k / shape.patches->parts / count) {}
  bool are_whole_quads() const { return bytes % kQuad == 0; }
  int64_t padded_depth() const { return count * round_up(bytes, kQuad); }
};

// Gives each segment whole quads, with zeros where the kernel reads past its end.
void respace(const Segments& segments, const std::byte* quads, std::byte* to) {
  std::memset(to, 0, segments.padded_depth() * kPanelColumns);
  const auto place = [](int64_t k) { return k / kQuad * kLineBytes + k % kQuad; };
  for (int64_t k = 0; k < segments.count * segments.bytes; ++k) {
    const int64_t spaced =
        k / segments.bytes * round_up(segments.bytes, kQuad) + k % segments.bytes;
    for (int64_t j = 0; j < kPanelColumns; ++j) {
      to[place(spaced) + j * kQuad] = quads[place(k) + j * kQuad];
    }
  }
}

// Gives each column the weights of its own part. In all the others it has zeros.
void merge_parts(const Segments& segments, int64_t parts, const std::byte* quads, std::byte* to) {
  const int64_t bytes = segments.bytes * kPanelColumns;
  std::memset(to, 0, segments.count * bytes);
  for (int64_t segment = 0; segment < segments.count; ++segment, to += bytes) {
    for (int64_t part = 0; part < parts; ++part, quads += bytes) {
      std::transform(quads, quads + bytes, to, to, std::bit_or());
    }
  }
}

bool has_parts_within_vectors(const Shape& shape, Isa isa) {
  return shape.patches->parts > 1 && shape.n / shape.patches->parts < row_of(isa).lanes;
}

// Puts the merged weights of such parts in the order of jit::lane_of().
void spread_over_lanes(const Segments& segments, int lanes, std::byte* quads) {
  const auto steps = static_cast<int>(segments.bytes / kQuad);
  for (int64_t segment = 0; segment < segments.count; ++segment, quads += steps * kLineBytes) {
    uint32_t from[2][kPanelColumns], to[2][kPanelColumns];
    std::memcpy(from, quads, steps * kLineBytes);
    for (int step = 0; step < steps; ++step) {
      for (int j = 0; j < kPanelColumns; ++j) {
        const int lane = jit::lane_of(j % lanes, step, lanes);
        to[step][j - j % lanes + lane] = from[lane % steps][j];
      }
    }
    std::memcpy(quads, to, steps * kLineBytes);
  }
}

// The most columns, up to a strip, that a block can be cut into with no piece in two parts. Parts
// within vectors are taken a vector at a time.
int64_t piece_width(const Shape& shape, Isa isa) {
  if (has_parts_within_vectors(shape, isa)) return row_of(isa).lanes;
  const int64_t parts = shape.patches->parts;
  return parts == 1 ? kStripColumns : std::gcd(shape.n / parts, kStripColumns);
}

int64_t band_row_bytes(const Patches& patches) {
  return patches.horizontal.span(patches.horizontal.output) * patches.channels;
}

// For any `pixels` neighbouring output pixels.
int64_t most_band_bytes(const Shape& shape, int64_t pixels) {
  const Window& vertical = shape.patches->vertical;
  const int64_t rows = ceil_div(pixels - 1, shape.patches->horizontal.output) + 1;
  const int64_t images = ceil_div(pixels - 1, shape.rows_per_item) + 1;
  return (rows * vertical.stride + images * vertical.span()) * band_row_bytes(*shape.patches);
}

// How many taps of an output lie before position `limit` of the input.
int64_t taps_before(const Window& window, int64_t output, int64_t limit) {
  const int64_t distance = limit + window.pad - output * window.stride;
  return std::clamp<int64_t>(ceil_div(distance, window.dilation), 0, window.taps);
}

template <const KernelFamily& kProduct>
class Direct {
 public:
  static bool applies(const Shape& shape, Isa /*isa*/) {
    if (!shape.patches || shape.k > kMostDepth || kProduct.needs_row_sums(shape)) return false;
    const Patches& patches = *shape.patches;
    const Window& horizontal = patches.horizontal;
    const int64_t most_side = tuning::kMostBlockPixels;
    return horizontal.span(horizontal.output) <= most_side &&
           patches.vertical.span() <= most_side && patches.vertical.stride <= most_side &&
           most_band_bytes(shape, std::max<int64_t>(horizontal.output, jit::kMostTileRows)) <=
               tuning::kMostDirectBandBytes;
  }

  static double nanoseconds(const Shape& shape, Isa isa) {
    const bool respaces = !Segments(shape).are_whole_quads() && !shape.keeps_b;
    return kProduct.nanoseconds(as_product(shape), isa) +
           (respaces ? shape.weights() / tuning::kWeightsRespaced : 0) +
           (reads_in_place(shape) ? 0 : band_nanoseconds(shape));
  }

  static TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
    Shape piece = shape;
    if (shape.patches->parts > 1) {
      piece = as_product(shape);
      piece.n = piece_width(shape, isa);
    }
    TileShape result = kProduct.tile(piece, isa, rows);
    result.columns = std::min(result.columns, static_cast<int>(piece_width(shape, isa)));
    auto variant = std::bit_cast<jit::TileVariant>(result.variant);
    variant.prefetch = jit::Prefetch::near;
    variant.has_few_tiles = false;
    variant.row_form = !has_parts_within_vectors(shape, isa) ? jit::RowForm::segments
                       : Segments(shape).bytes == kQuad      ? jit::RowForm::parts_of_4
                                                             : jit::RowForm::parts_of_8;
    result.variant = variant.bits();
    return result;
  }

  // The band stays in L2 while strips of B pass.
  static Blocks blocks(const Shape& shape, const Machine& machine) {
    int64_t pixels = tuning::kMostBlockPixels;
    while (pixels / 2 >= shape.patches->horizontal.output &&
           most_band_bytes(shape, pixels) > machine.l2_bytes / tuning::kL2ShareOfA) {
      pixels /= 2;
    }
    const bool makes_b = !shape.is_packed() || panel_bytes(shape, shape.k) > 0;
    const int64_t panel = std::max(panel_bytes(shape, shape.k), detail::panel_bytes(shape.k));
    const int64_t columns = machine.l2_bytes / tuning::kL2ShareOfB / panel * kPanelColumns;
    return {pixels, makes_b ? columns : shape.n + kStripColumns, shape.k};
  }

  static int64_t scratch_bytes(const Shape& shape, const Blocks& block) {
    // The last segment may be read to the end of its quad, or for a byte in each lane.
    const int64_t band =
        reads_in_place(shape) ? 0 : most_band_bytes(shape, block.m) + kPanelColumns;
    return table_bytes(shape, block.m) + band;
  }

  static int64_t panel_bytes(const Shape& shape, int64_t /*depth*/) {
    const Segments segments(shape);
    if (kProduct.b.derive != nullptr) return kProduct.b.panel_bytes(shape, segments.padded_depth());
    return is_read_as_packed(shape) ? 0 : segments.padded_depth() * kPanelColumns;
  }

  // The product family's own form is written from the front, and never overtakes its source.
  static void derive(const Shape& shape, const Panel& panel, std::byte* to) {
    const Segments segments(shape);
    Panel spaced{panel.quads, segments.padded_depth(), panel.zero_points, panel.isa};
    if (!is_read_as_packed(shape)) {
      std::byte* back = to + panel_bytes(shape, shape.k) - spaced.depth * kPanelColumns;
      const int64_t parts = shape.patches->parts;
      parts > 1 ? merge_parts(segments, parts, panel.quads, back)
                : respace(segments, panel.quads, back);
      if (has_parts_within_vectors(shape, panel.isa)) {
        spread_over_lanes(segments, row_of(panel.isa).lanes, back);
      }
      spaced.quads = back;
    }
    if (kProduct.b.derive != nullptr) kProduct.b.derive(shape, spaced, to);
  }

  static void multiply(const BlockStep& step) {
    const Patches& patches = *step.shape.patches;
    const Window &vertical = patches.vertical, &horizontal = patches.horizontal;
    const bool is_in_place = reads_in_place(step.shape);
    const int64_t pixel_bytes = is_in_place ? step.a.row_stride : patches.channels;
    const int64_t row_bytes =
        is_in_place ? horizontal.input * pixel_bytes : band_row_bytes(patches);
    const bool joins_taps = has_adjacent_taps(patches) && pixel_bytes == patches.channels;

    Factors& factors = step.args.factors;
    auto* const pointers = reinterpret_cast<const std::byte**>(factors.scratch);
    auto* const offsets = reinterpret_cast<int64_t*>(pointers + step.block.rows);
    factors.a.data = factors.scratch;
    factors.segments = offsets;
    factors.segment_count = 0;
    for (int64_t y = 0; y < vertical.taps; ++y) {
      for (int64_t x = 0; x < (joins_taps ? 1 : horizontal.taps); ++x) {
        offsets[factors.segment_count++] =
            y * vertical.dilation * row_bytes + x * horizontal.dilation * pixel_bytes;
      }
    }
    const int64_t part_channels = patches.channels / patches.parts;
    factors.depth = ceil_div(part_channels * (joins_taps ? horizontal.taps : 1), kQuad);
    if (step.has_new_a) point_at_patches(step, pixel_bytes, row_bytes, pointers);
    if (patches.parts > 1 || skips_padding(step)) {
      return run_in_pieces(step, std::span(offsets, factors.segment_count));
    }
    step.kernels.run(step.args, step.block.rows, step.block.columns);
  }

 private:
  static bool is_read_as_packed(const Shape& shape) {
    return shape.patches->parts == 1 && Segments(shape).are_whole_quads();
  }

  // Each piece of columns moves the segments' offsets on to the channels of its part.
  static void run_in_pieces(const BlockStep& step, std::span<int64_t> offsets) {
    const Patches& patches = *step.shape.patches;
    const int64_t width = piece_width(step.shape, step.isa);
    const int64_t part_columns = step.shape.n / patches.parts;
    const bool skips = skips_padding(step);
    Factors& factors = step.args.factors;
    const Factors whole = factors;
    for (int64_t column = 0, part = 0; column < step.block.columns; column += width) {
      const int64_t last_part = std::exchange(part, (step.block.column + column) / part_columns);
      const int64_t shift = (part - last_part) * patches.channels / patches.parts;
      for (int64_t& offset : offsets) offset += shift;
      // A kernel takes its first column to be the first of a panel.
      factors.b += column % kPanelColumns * kQuad;
      const Factors piece = factors;
      step.kernels.for_each_call(
          step.block.rows, std::min(width, step.block.columns - column),
          [&](const Kernel& kernel, int64_t first, int64_t end, int64_t left, int64_t right) {
            skips ? run_on_image(step, piece, kernel,
                                 {first, end - first, column + left, right - left})
                  : call_kernel(kernel, step.args, first, end, column + left, column + right);
          });
      factors = whole;
    }
  }

  // Padding adds nothing to the sums if the kernel finds it as 0, and starts them from 0.
  static bool skips_padding(const BlockStep& step) {
    const Window& vertical = step.shape.patches->vertical;
    return kProduct.b.derive == nullptr && step.a_zero_point + kProduct.a_shift(step.shape) == 0 &&
           vertical.span(vertical.output) > vertical.input &&
           vertical.output <= tuning::kMostRowsToSkipPadding;
  }

  // Leaves out the rows of the filter that lie on padding for every pixel of a tile.
  static void run_on_image(const BlockStep& step, const Factors& whole, const Kernel& kernel,
                           const Region& part) {
    const Patches& patches = *step.shape.patches;
    const Window& vertical = patches.vertical;
    const int64_t width = patches.horizontal.output, height = kernel.key.rows;
    const int64_t segments_per_tap = whole.segment_count / vertical.taps;
    for (int64_t row = part.row, end = row + part.rows; row < end;) {
      const int64_t pixel = (step.block.row + row) % step.shape.rows_per_item;
      const int64_t top = pixel / width, bottom = (pixel + height - 1) / width;
      struct {
        int64_t first, end;
      } taps{0, vertical.taps};
      int64_t rows = height;
      if (bottom < vertical.output) {
        taps = {taps_before(vertical, bottom, 0), taps_before(vertical, top, vertical.input)};
        if (taps.end <= taps.first) taps = {0, 1};
        // Those that need every tap go in one call, up to the padding at the bottom.
        if (taps.end - taps.first == vertical.taps) {
          const int64_t inner_rows =
              ceil_div(vertical.pad + vertical.input - vertical.span() + 1, vertical.stride);
          rows = std::clamp(round_up(inner_rows * width - pixel, height), height, end - row);
        }
      }
      Factors& factors = step.args.factors;
      factors.segments = whole.segments + taps.first * segments_per_tap;
      factors.segment_count = (taps.end - taps.first) * segments_per_tap;
      factors.b = whole.b + taps.first * segments_per_tap * whole.depth * kLineBytes;
      call_kernel(kernel, step.args, row, row + rows, part.column, part.column + part.columns);
      row += rows;
    }
  }

  static Shape as_product(Shape shape) {
    shape.k = Segments(shape).padded_depth();
    shape.patches.reset();
    return shape;
  }

  static bool reads_in_place(const Shape& shape) {
    const Patches& patches = *shape.patches;
    const bool may_share_vectors = patches.parts > 1 && shape.n < patches.parts * kPanelColumns;
    const int64_t most_read = may_share_vectors ? kPanelColumns : kQuad;  // at once
    return !patches.is_padded && patches.channels % most_read == 0 && kProduct.a_shift(shape) == 0;
  }

  // A pointer for each pixel, and at most an offset for each tap.
  static int64_t table_bytes(const Shape& shape, int64_t pixels) {
    return round_up((pixels + shape.k / shape.patches->channels) * int64_t{sizeof(int64_t)}, 64);
  }

  static void point_at_patches(const BlockStep& step, int64_t pixel_bytes, int64_t row_bytes,
                               const std::byte** pointers) {
    const Patches& patches = *step.shape.patches;
    const Window& vertical = patches.vertical;
    const int64_t width = patches.horizontal.output;
    const int64_t pixel_step = patches.horizontal.stride * pixel_bytes;
    const BandSource source{patches, step.a, patches.channels, step.a_zero_point,
                            kProduct.kernel_a_type(step.shape)};
    std::byte* band = step.args.factors.scratch + table_bytes(step.shape, step.block.rows);
    for_each_image(patches, step.block.row, step.block.rows, [&](const ImagePart& part) {
      const int64_t first_y = part.first / width, end_y = ceil_div(part.end, width);
      const int64_t top = first_y * vertical.stride;
      const std::byte* row = band;
      if (reads_in_place(step.shape)) {
        row = input_row(patches, step.a, part.image, top);
      } else {
        const int64_t rows = vertical.span(end_y - first_y);
        copy_band(source, {part.image, top, rows, 0, patches.horizontal.span(width)}, band);
        band += rows * row_bytes;
      }
      for (int64_t y = first_y; y < end_y; ++y) {
        const std::byte* left = row + (y - first_y) * vertical.stride * row_bytes;
        const int64_t end_x = std::min(width, part.end - y * width);
        for (int64_t x = std::max<int64_t>(part.first - y * width, 0); x < end_x; ++x) {
          *pointers++ = left + x * pixel_step;
        }
      }
    });
  }
};

template <const KernelFamily& kProduct>
constexpr KernelFamily direct_family(const char* name, IsaSet isas, jit::Emitter emitter) {
  using Family = Direct<kProduct>;
  return {.name = name,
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
          .corrections = {.a_type =
                              [](const Traits& traits) { return kProduct.kernel_a_type(traits); }},
          .emitter = emitter,
          .multiply = Family::multiply};
}

}  // namespace

extern constexpr KernelFamily kDirectVnni =
    direct_family<kVnni>("direct_vnni", {Isa::avx_vnni, Isa::avx512_vnni}, jit::emit_vnni);
extern constexpr KernelFamily kDirectMirror =
    direct_family<kSignMirror>("direct_mirror", {Isa::avx2}, jit::emit_sign_mirror);

}  // namespace gemm8::detail
