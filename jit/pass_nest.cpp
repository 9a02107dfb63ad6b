// The epilogue alone, fed from memory. Rows are the outer loop, so that every stream is sequential.
#include "jit/epilogue.hpp"
#include "jit/nests.hpp"
#include "jit/vector_io.hpp"

namespace gemm8::detail::jit {

void emit_pass_nest(Assembler& as) {
  const Type type = as.key.a_type;
  const Tile tile = make_tile(1, as.key.vectors);
  const Reg64 source = as.r8;
  VectorIo io(as);
  as.for_each_row(1, [&] {
    as.point_at_row(source, offsetof(KernelArgs, a));
    as.for_each_column([&] {
      for (const Accumulator& value : tile) {
        const RegExp address =
            source + as.column * size_of(type) + value.vector * as.lanes * size_of(type);
        io.load(value.reg, address, type, as.is_masked(value.vector));
      }
      emit_epilogue(as, tile);
    });
  });
}

}  // namespace gemm8::detail::jit
