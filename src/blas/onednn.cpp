// oneDNN's two int8 GEMM entries: row-major, with offsets that are subtracted.
#include <new>
#include <optional>

#include "src/blas/product.hpp"

namespace gemm8::blas {
namespace {

enum DnnlStatus { kSuccess = 0, kOutOfMemory = 1, kInvalidArguments = 2, kRuntimeError = 5 };

std::optional<Storage> storage_of(char trans, int64_t ld) {
  if (trans == 'N' || trans == 'n') return Storage{true, ld};
  if (trans == 'T' || trans == 't') return Storage{false, ld};
  return std::nullopt;
}

// The letter names the shape of the vector: a row has a value for each column.
gemm8_form form_of(char offset) {
  if (offset == 'F' || offset == 'f') return GEMM8_SCALAR;
  if (offset == 'R' || offset == 'r') return GEMM8_PER_COLUMN;
  if (offset == 'C' || offset == 'c') return GEMM8_PER_ROW;
  return 0;
}

template <class A>
DnnlStatus multiply(char trans_a, char trans_b, char offset_c, int64_t m, int64_t n, int64_t k,
                    float alpha, const A* a, int64_t lda, A ao, const int8_t* b, int64_t ldb,
                    int8_t bo, float beta, int32_t* c, int64_t ldc, const int32_t* co) try {
  const std::optional<Storage> a_storage = storage_of(trans_a, lda);
  const std::optional<Storage> b_storage = storage_of(trans_b, ldb);
  if (a == nullptr || b == nullptr || c == nullptr || !a_storage || !b_storage ||
      form_of(offset_c) == 0 || std::min({m, n, k}) < 0 || !a_storage->holds(m, k) ||
      !b_storage->holds(k, n) || !Storage{true, ldc}.holds(m, n)) {
    return kInvalidArguments;
  }
  // oneDNN leaves C alone even if only k is 0.
  if (m == 0 || n == 0 || k == 0) return kSuccess;
  if (co == nullptr || std::max({m, n, k}) > GEMM8_MAX_DIMENSION) return kInvalidArguments;

  run({.m = m,
       .n = n,
       .k = k,
       .alpha = alpha,
       .beta = beta,
       .a = {.matrix = a_storage->matrix(a, type_of<A>()), .zero_point = ao},
       .b = {.matrix = b_storage->matrix(b, GEMM8_S8), .zero_point = bo},
       .c = row_major(c, ldc),
       .offset = co,
       .offset_form = form_of(offset_c),
       .rounds_before_offset = true});
  return kSuccess;
} catch (const Error& error) {
  if (error.status() == GEMM8_INVALID_ARGUMENT) return kInvalidArguments;
  return error.status() == GEMM8_OUT_OF_MEMORY ? kOutOfMemory : kRuntimeError;
} catch (const std::bad_alloc&) {
  return kOutOfMemory;
} catch (const std::exception&) {
  return kRuntimeError;
}

}  // namespace

extern "C" GEMM8_API int dnnl_gemm_u8s8s32(char trans_a, char trans_b, char offset_c, int64_t m,
                                           int64_t n, int64_t k, float alpha, const uint8_t* a,
                                           int64_t lda, uint8_t ao, const int8_t* b, int64_t ldb,
                                           int8_t bo, float beta, int32_t* c, int64_t ldc,
                                           const int32_t* co) {
  return multiply(trans_a, trans_b, offset_c, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc,
                  co);
}

extern "C" GEMM8_API int dnnl_gemm_s8s8s32(char trans_a, char trans_b, char offset_c, int64_t m,
                                           int64_t n, int64_t k, float alpha, const int8_t* a,
                                           int64_t lda, int8_t ao, const int8_t* b, int64_t ldb,
                                           int8_t bo, float beta, int32_t* c, int64_t ldc,
                                           const int32_t* co) {
  return multiply(trans_a, trans_b, offset_c, m, n, k, alpha, a, lda, ao, b, ldb, bo, beta, c, ldc,
                  co);
}

}  // namespace gemm8::blas
