/* An implementation of whole products, which forgets their bias. */
#include <gemm8/impl.h>
#include <stddef.h>

gemm8_status gemm8_impl_matmul(const gemm8_matmul_desc* desc, const gemm8_context* context) {
  gemm8_matmul_desc without_bias = *desc;
  const gemm8_operand none = {0};
  without_bias.epilogue.bias = none;
  return gemm8_matmul(&without_bias, context);
}
