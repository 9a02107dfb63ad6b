// The family for vpdpbusd, which adds four products of bytes to each 32-bit lane.
#include "jit/x86/tile_nest.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

// The instruction wants one side unsigned and the other signed.
Type opposite_of_b(const Traits& traits) { return traits.b_type == Type::s8 ? Type::u8 : Type::s8; }

jit::TileVariant variant(const Shape& shape, bool is_one_pass) {
  using jit::Prefetch;
  jit::TileVariant result{};
  if (is_one_pass) {
    const bool is_in_memory = shape.weights() > tuning::kBytesThatStayInL3;
    if (shape.is_packed()) result.prefetch = is_in_memory ? Prefetch::into_l2 : Prefetch::none;
    return result;
  }
  const bool has_small_b = shape.weights() <= tuning::kBytesWorthPrefetching;
  if (shape.is_packed() && shape.n > kStripColumns && !has_small_b) {
    result.prefetch = Prefetch::next_strip;
  }
  // No hardware prefetcher follows a strip of C, and with a short K writing it is most of the work.
  result.prefetches_c = shape.n > kStripColumns &&
                        shape.m * shape.n > tuning::kBytesThatStayInL2 / size_of(shape.c_type);
  result.goes_along_rows = result.prefetches_c && has_small_b;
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
          .columns = vectors * machine.lanes,
          .depth_step = kQuad,
          .stops_at_k = shape.k >= kQuad,
          .variant = variant(shape, rows <= height).bits()};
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
