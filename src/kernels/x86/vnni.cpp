// The family for vpdpbusd, which adds four products of bytes to each 32-bit lane.
#include "jit/x86/tile_nest.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

// The instruction wants one side unsigned and the other signed.
Type opposite_of_b(const Traits& traits) { return traits.b_type == Type::s8 ? Type::u8 : Type::s8; }

// Short panels side by side are more than the hardware's prefetchers can follow. One after the
// other they are a single stream.
bool takes_one_panel(const Shape& shape) {
  return has_far_b(shape) && shape.m <= tuning::kMostRowsBoundByB &&
         shape.m * shape.k <= tuning::kMostOnePanelValues;
}

jit::TileVariant variant(const Shape& shape, int64_t rows, int height) {
  using jit::Prefetch;
  jit::TileVariant result{};
  if (has_far_b(shape) && rows > tuning::kMostRowsBoundByB) {
    result.prefetch = Prefetch::next_strip;
    result.has_few_tiles = rows < int64_t{jit::kPrefetchingTiles} * height;
  } else if (shape.is_packed() && rows <= height) {
    // The time goes into reading B. Prefetching into L1 slows that down on Zen 4, and into L2 it
    // helps only with several streams from memory.
    const bool helps = shape.weights() > tuning::kBytesThatStayInL3 && !takes_one_panel(shape);
    result.prefetch = helps ? Prefetch::near_into_l2 : Prefetch::none;
  }
  // No hardware prefetcher follows a strip of C, and with a short K writing it is most of the work.
  result.prefetches_c = rows > height && shape.n > kStripColumns &&
                        shape.m * shape.n > tuning::kBytesThatStayInL2 / size_of(shape.c_type);
  result.goes_along_rows = result.prefetches_c && shape.weights() <= tuning::kBytesWorthPrefetching;
  return result;
}

// The sums take 24 of 32 registers, or 12 of 16. Fewer rows get more columns, to hide the latency.
// A narrow B gets a taller tile, and so do rows that such a tile takes in one pass over B.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  constexpr int kUsualRows = 6, kTallPanels = 2;
  const IsaRow& machine = row_of(isa);
  const auto panels = static_cast<int>(ceil_div(shape.n, kPanelColumns));
  const int tall_rows = jit::most_tile_rows(std::min(panels, kTallPanels));
  const bool is_tall =
      machine.registers == 32 && rows > kUsualRows && (panels <= kTallPanels || rows <= tall_rows);
  const auto height = static_cast<int>(std::min<int64_t>(rows, is_tall ? tall_rows : kUsualRows));
  const int vectors = is_tall                   ? kTallPanels
                      : machine.registers == 32 ? 4
                      : height == 1             ? 8
                      : height <= 3             ? 4
                                                : 2;
  return {.rows = height,
          .columns = takes_one_panel(shape) ? kPanelColumns : vectors * machine.lanes,
          .depth_step = kQuad,
          .stops_at_k = shape.k >= kQuad,
          .variant = variant(shape, rows, height).bits()};
}

double nanoseconds(const Shape& shape, Isa isa) {
  return std::max(padded_products(shape, row_of(isa).lanes, kQuad) /
                      tuning::products_per_nanosecond(isa),
                  shape.weights() / tuning::kWeightsFetched) +
         preparing_nanoseconds(shape);
}

}  // namespace

extern constexpr KernelFamily kVnni{.name = "vnni",
                                    .isas = {Isa::avx_vnni, Isa::avx512_vnni},
                                    .nanoseconds = nanoseconds,
                                    .tile = tile,
                                    .blocks = panel_blocks,
                                    .corrections = {.a_type = opposite_of_b},
                                    .emitter = jit::emit_vnni};

}  // namespace gemm8::detail
