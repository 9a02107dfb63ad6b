// For a library that only multiplies: gemm8's pass makes a product's result out of the sums.
#pragma once

#include "gemm8/gemm8.h"

namespace gemm8::bench {

inline bool present(const gemm8_operand& operand) { return operand.data != nullptr; }

// Whether C is the integer product and nothing more.
inline bool is_bare(const gemm8_matmul_desc& desc) {
  const gemm8_epilogue& epilogue = desc.epilogue;
  return desc.c.type == GEMM8_S32 && !present(desc.a_scale) && !present(desc.b_scale) &&
         !present(epilogue.offset) && epilogue.accumulate == 0 && !present(epilogue.bias) &&
         epilogue.post_op_count == 0 && !present(epilogue.c_scale) &&
         !present(epilogue.c_zero_point);
}

inline constexpr const char* kOneScale = "the pass that follows takes one scale";
inline bool has_one_scale(const gemm8_matmul_desc& desc) {
  return !present(desc.a_scale) || !present(desc.b_scale);
}

inline gemm8_elementwise_desc pass_after(const gemm8_matmul_desc& desc, const gemm8_matrix& sums) {
  return {.size = sizeof(gemm8_elementwise_desc),
          .m = desc.m,
          .n = desc.n,
          .input = sums,
          .output = desc.c,
          .scale = present(desc.a_scale) ? desc.a_scale : desc.b_scale,
          .epilogue = desc.epilogue};
}

}  // namespace gemm8::bench
