// The family for vpdpbusd, which adds four products of bytes to each 32-bit lane.
#include "jit/x86/tile_nest.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

// The instruction wants one side unsigned and the other signed.
Type opposite_of_b(const Traits& traits) { return traits.b_type == Type::s8 ? Type::u8 : Type::s8; }

// The sums take 24 of 32 registers, or 12 of 16. Fewer rows get more columns, to hide the latency.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const IsaRow& machine = row_of(isa);
  const int height = static_cast<int>(std::min<int64_t>(rows, jit::kMostTileRows));
  const int vectors = machine.registers == 32 ? 4 : height == 1 ? 8 : height <= 3 ? 4 : 2;
  return {height, vectors * machine.lanes, kQuad, shape.k >= kQuad};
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
