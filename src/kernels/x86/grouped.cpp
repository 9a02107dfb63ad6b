// The families for grouped weights, whose kernels decode the weights in registers.
#include "jit/x86/span_nest.hpp"
#include "src/kernels/span_rows.hpp"

namespace gemm8::detail {
namespace {

// The sums take up to 24 of 32 registers, or 12 of 16. The rows share the decoding.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const IsaRow& machine = row_of(isa);
  const int height = static_cast<int>(std::min<int64_t>(rows, jit::kMostSpanTileRows));
  const int vectors = machine.registers == 32 || height <= 2 ? 4 : 2;
  return {height, vectors * machine.lanes, shape.groups.span()};
}

template <bool kSumsInWords>
constexpr KernelFamily family(const char* name, IsaSet isas) {
  return {.name = name,
          .isas = isas,
          .takes_groups = true,
          .nanoseconds = span_nanoseconds,
          .tile = tile,
          .blocks = span_blocks,
          .scratch_bytes = [](const Shape&, const Blocks&) { return jit::kSpanScratchBytes; },
          .a = kSpanRows<kSumsInWords>,
          .emitter = jit::emit_spans};
}

}  // namespace

extern constexpr KernelFamily kGroupedVnni =
    family<false>("grouped_vnni", {Isa::avx_vnni, Isa::avx512_vnni});
extern constexpr KernelFamily kGroupedWords = family<true>("grouped_words", {Isa::avx2});

}  // namespace gemm8::detail
