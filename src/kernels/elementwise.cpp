// The family with no product: values come from memory and go through the epilogue.
#include "jit/x86/pass_nest.hpp"
#include "src/base/architecture.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/portable/epilogue.hpp"

namespace gemm8::detail {
namespace {

// The rows of a tile share each load of a scale or a bias, which in a long row misses L1. More than
// four are too many streams. An activation has better use for the registers than further rows.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  if (isa == Isa::portable) return {1, kStripColumns};
  const IsaRow& machine = row_of(isa);
  const int64_t most_rows = shape.has_long_step ? 1 : machine.registers == 32 ? 4 : 3;
  return {static_cast<int>(std::min(rows, most_rows)), 4 * machine.lanes};
}

// Only operands that go through scratch gain from blocks.
Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t columns =
      shape.staged_count > 0 ? std::min(shape.n, machine.l2_bytes / tuning::kL2BytesPerStagedColumn)
                             : shape.n;
  const int64_t row_bytes = size_of(Type::f32) * round_up(columns + 1, kStripColumns);
  return {std::min(machine.l2_bytes / tuning::kL2ShareOfPass / row_bytes, tuning::kMostBlockRows),
          shape.n + kStripColumns, 0};
}

void load_and_finish(const KernelArgs* args) {
  for_each_piece(*args, [&](const RowPiece& piece, Lanes& x) {
    load_lanes(args->factors.a, args->key->a_type, piece, x);
  });
}

}  // namespace

extern constexpr KernelFamily kElementwise{
    .name = "elementwise",
    .kind = Kind::elementwise,
    .isas = {Isa::portable, Isa::avx2, Isa::avx_vnni, Isa::avx512_vnni},
    .nanoseconds = [](const Shape&, Isa) { return 0.0; },
    .tile = tile,
    .blocks = blocks,
    .emitter = kIsX86 ? jit::emit_pass : nullptr,
    .portable_kernel = load_and_finish};

}  // namespace gemm8::detail
