/* Lets the driver check and time your own kernel. Define one of these in a shared library:
 *
 *     cc -O2 -shared -fPIC mine.c -o libmine.so
 *     gemm8 check --impl=./libmine.so --random=2000
 *
 * The library need not link to gemm8. */
#ifndef GEMM8_IMPL_H
#define GEMM8_IMPL_H

#include "gemm8/gemm8.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GEMM8_IMPL_EXPORT __attribute__((visibility("default")))

/* C = A * B, with all three row-major and m, n and k above 0. Return GEMM8_OK, or GEMM8_UNSUPPORTED
 * to skip the case; anything else fails it. The driver applies a case's scales and post-ops to C.
 */
GEMM8_IMPL_EXPORT gemm8_status gemm8_impl_u8s8s32(int64_t m, int64_t n, int64_t k, const uint8_t* a,
                                                  int64_t lda, const int8_t* b, int64_t ldb,
                                                  int32_t* c, int64_t ldc);

/* Optional. Returns B in your own layout, in memory that free() releases; NULL skips the case. The
 * function above then gets that as its `b`. If the case has packed weights, this is not timed. */
GEMM8_IMPL_EXPORT int8_t* gemm8_impl_pack(int64_t k, int64_t n, const int8_t* b, int64_t ldb);

/* Or the whole of gemm8_matmul, with any types, strides, zero points and post-ops. B is never
 * packed. Return GEMM8_UNSUPPORTED for what you lack. */
GEMM8_IMPL_EXPORT gemm8_status gemm8_impl_matmul(const gemm8_matmul_desc* desc,
                                                 const gemm8_context* context);

#ifdef __cplusplus
}
#endif

#endif
