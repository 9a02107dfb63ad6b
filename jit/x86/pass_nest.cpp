// The epilogue alone, fed from memory. Rows are the outer loop, so that every stream is sequential.
#include "jit/x86/pass_nest.hpp"
#include "jit/x86/epilogue.hpp"
#include "jit/x86/vector_io.hpp"

namespace gemm8::detail::jit {

void emit_pass(Assembler& as) {
  const Type type = as.key.a_type;
  const Tile tile = make_tile(as.key.rows, as.key.vectors);
  const std::array<Reg64, kMostPassRows> sources{as.r8, as.r9, as.r10};
  VectorIo io(as);
  as.for_each_row(as.key.rows, [&] {
    for (int i = 0; i < as.key.rows; ++i)
      as.point_at_row(sources[i], offsetof(KernelArgs, factors.a), i);
    as.for_each_column([&] {
      for (const Accumulator& value : tile) {
        const RegExp address = sources[value.row] + as.column * size_of(type) +
                               value.vector * as.lanes * size_of(type);
        io.load(value.reg, address, type, as.is_masked(value.vector));
      }
      emit_epilogue(as, tile);
    });
  });
}

}  // namespace gemm8::detail::jit
