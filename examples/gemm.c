/* The one-line call, from C: 2 x 3 unsigned bytes times 3 x 2 signed bytes. */
#include <gemm8/gemm8.h>
#include <stdio.h>

int main(void) {
  const uint8_t a[2 * 3] = {255, 255, 255, 1, 2, 3};
  const int8_t b[3 * 2] = {127, -128, 127, -128, 127, -128};
  int32_t c[2 * 2];

  if (gemm8_gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, 2, 2, 3, GEMM8_U8, a, 3, 0,
                 GEMM8_S8, b, 2, 0, c, 2) != GEMM8_OK) {
    fprintf(stderr, "%s\n", gemm8_last_error());
    return 1;
  }
  printf("gemm8 %s on %s: %d %d / %d %d\n", gemm8_version(), gemm8_isa_name(gemm8_get_isa()), c[0],
         c[1], c[2], c[3]);
  return c[0] == 3 * 255 * 127 && c[1] == 3 * 255 * -128 && c[2] == 6 * 127 && c[3] == 6 * -128 ? 0
                                                                                                : 1;
}
