// What a post-op's name means in a case line when no parameters follow it.
#pragma once

#include "bench/driver/case/case.hpp"
#include "src/epilogue/ops.hpp"

namespace gemm8::driver {

// The values for clip and swish are those of AMD's bench, whose files do not state them.
inline PostOp bare_post_op(gemm8_op op) {
  switch (op) {
    case GEMM8_OP_CLIP:
      return {op, -64, 23};
    case GEMM8_OP_SWISH:
      return {op, 2};
    case GEMM8_OP_LEAKY_RELU:
      return {op, 0.01F};
    case GEMM8_OP_HARDSIGMOID:
    case GEMM8_OP_HARDSWISH:
      return {op, 1.0F / 6, 0.5F};
    default:
      return {op, detail::post_op_row(op).parameters > 0 ? 1.0F : 0.0F};
  }
}

}  // namespace gemm8::driver
