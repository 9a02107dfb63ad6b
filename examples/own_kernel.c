/* A kernel of your own, for the driver to check and time:
 *
 *     cc -O2 -shared -fPIC -Iinclude examples/own_kernel.c -o libmine.so
 *     build/gemm8 check --impl=./libmine.so --random=2000
 *
 * Add -DSATURATE to see a fault that many int8 kernels have, and how the driver reports it. */
#include <gemm8/impl.h>

/* Two products at a time, as vpmaddubsw makes them. That instruction keeps only 16 bits. */
static int32_t pair(int32_t first, int32_t second) {
  const int32_t sum = first + second;
#ifdef SATURATE
  if (sum > INT16_MAX) return INT16_MAX;
  if (sum < INT16_MIN) return INT16_MIN;
#endif
  return sum;
}

gemm8_status gemm8_impl_u8s8s32(int64_t m, int64_t n, int64_t k, const uint8_t* a, int64_t lda,
                                const int8_t* b, int64_t ldb, int32_t* c, int64_t ldc) {
  for (int64_t i = 0; i < m; ++i, a += lda, c += ldc) {
    for (int64_t j = 0; j < n; ++j) c[j] = k % 2 == 1 ? a[k - 1] * b[(k - 1) * ldb + j] : 0;
    for (int64_t p = 0; p + 1 < k; p += 2) {
      for (int64_t j = 0; j < n; ++j) {
        c[j] += pair(a[p] * b[p * ldb + j], a[p + 1] * b[(p + 1) * ldb + j]);
      }
    }
  }
  return GEMM8_OK;
}
