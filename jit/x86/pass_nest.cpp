// The epilogue alone, fed from memory. Rows are the outer loop, so that every stream is sequential.
#include "jit/x86/pass_nest.hpp"
#include "jit/x86/epilogue.hpp"
#include "jit/x86/vector_io.hpp"

namespace gemm8::detail::jit {

void emit_pass(Assembler& as) {
  const Type type = as.key.a_type;
  const Tile tile = make_tile(as.key.rows, as.key.vectors);
  const Reg64 first_row = as.r8, stride = as.r9, source = as.r10;
  VectorIo io(as);
  as.mov(stride, as.arg(offsetof(KernelArgs, factors.a.row_stride)));
  as.for_each_row(as.key.rows, [&] {
    as.point_at_row(first_row, offsetof(KernelArgs, factors.a));
    as.for_each_column([&] {
      as.lea(source, as.ptr[first_row + as.column * size_of(type)]);
      for (const Accumulator& value : tile) {
        if (value.row > 0 && value.vector == 0) as.add(source, stride);
        const RegExp address = source + value.vector * as.lanes * size_of(type);
        io.load(value.reg, address, type, as.is_masked(value.vector));
      }
      emit_epilogue(as, tile);
    });
  });
}

}  // namespace gemm8::detail::jit
