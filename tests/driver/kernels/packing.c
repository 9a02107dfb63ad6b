/* A kernel that packs B by columns, and declines a K of 7. */
#include <gemm8/impl.h>
#include <stdlib.h>

int8_t* gemm8_impl_pack(int64_t k, int64_t n, const int8_t* b, int64_t ldb) {
  int8_t* packed = malloc(k * n);
  for (int64_t i = 0; packed != NULL && i < k * n; ++i) packed[i] = b[i % k * ldb + i / k];
  return packed;
}

gemm8_status gemm8_impl_u8s8s32(int64_t m, int64_t n, int64_t k, const uint8_t* a, int64_t lda,
                                const int8_t* b, int64_t ldb, int32_t* c, int64_t ldc) {
  (void)ldb;
  if (k == 7) return GEMM8_UNSUPPORTED;
  for (int64_t i = 0; i < m * n; ++i) {
    int32_t sum = 0;
    for (int64_t p = 0; p < k; ++p) sum += a[i / n * lda + p] * b[i % n * k + p];
    c[i / n * ldc + i % n] = sum;
  }
  return GEMM8_OK;
}
