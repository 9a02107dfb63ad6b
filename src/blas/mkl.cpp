// MKL's cblas_gemm_s8u8s32 and its packed forms, with offsets that are added. Each entry has a
// form with 32-bit sizes, and one named _64 with 64-bit sizes.
#include <cstdio>
#include <cstring>

#include "src/blas/pack_buffer.hpp"
#include "src/blas/product.hpp"

// The error handler of the BLAS: the program's own, or MKL's if that is loaded, or null.
extern "C" GEMM8_API __attribute__((weak)) void xerbla(const char* entry, const int* position,
                                                       int entry_length);

namespace gemm8::blas {
namespace {

constexpr int kRowMajor = 101, kColMajor = 102;
constexpr int kNoTrans = 111, kTrans = 112, kConjTrans = 113, kPacked = 151;
constexpr int kAMatrix = 161, kBMatrix = 162;
constexpr int kRowOffset = 171, kColOffset = 172, kFixOffset = 173;

struct BadParameter {
  int position;  // from 1
  const char* reason;
};

void require(bool holds, int position, const char* reason) {
  if (!holds) throw BadParameter{position, reason};
}

// These entries have no status to return.
template <class Body>
void reporting_errors(const char* entry, Body&& body) {
  BadParameter bad{};
  try {
    return body();
  } catch (const BadParameter& caught) {
    bad = caught;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemm8: %s failed: %s\n", entry, error.what());
    return;
  }
  // Outside the handlers, because an xerbla may jump away.
  if (xerbla != nullptr) return xerbla(entry, &bad.position, static_cast<int>(std::strlen(entry)));
  std::fprintf(stderr, "gemm8: parameter %d was incorrect on entry to %s: %s\n", bad.position,
               entry, bad.reason);
}

void require_layout(int layout) {
  require(layout == kRowMajor || layout == kColMajor, 1, "no such layout");
}

void require_identifier(int identifier, int position) {
  require(identifier == kAMatrix || identifier == kBMatrix, position, "no such identifier");
}

void require_sizes(int64_t m, int64_t n, int64_t k, int first_position) {
  require(m >= 0, first_position, "m is negative");
  require(n >= 0, first_position + 1, "n is negative");
  require(k >= 0, first_position + 2, "k is negative");
}

// A or B, as one call names it.
struct Argument {
  int layout, identifier;
  int64_t trans, m, n, k;
  const void* data;
  int64_t ld;
  int position, ld_position;

  bool is_a() const { return identifier == kAMatrix; }
  int64_t outer() const { return is_a() ? m : n; }
  // Row-major is u8 x s8, and column-major s8 x u8.
  gemm8_type type() const { return is_a() == (layout == kRowMajor) ? GEMM8_U8 : GEMM8_S8; }
  Storage storage() const { return {(layout == kRowMajor) == (trans == kNoTrans), ld}; }

  void require_ld() const {
    require(trans == kPacked || (is_a() ? storage().holds(m, k) : storage().holds(k, n)),
            ld_position, "the leading dimension is too small");
  }

  gemm8_matrix matrix() const {
    require(data != nullptr || outer() == 0 || k == 0, position, "it is null");
    return storage().matrix(data, type());
  }

  Packed open() const {
    if (trans != kPacked) return {};
    require(data != nullptr, position, "it is null");
    Packed packed = open_pack_buffer(data, identifier);
    require(packed.get() != nullptr, position, "gemm8 did not pack it as this matrix");
    const gemm8_packed_info info = packed.info();
    require(info.type == type() && info.k == k && info.n == outer(), position,
            "it was packed with another layout or size");
    return packed;
  }

  Factor factor(const Packed& packed, int8_t offset) const {
    if (trans == kPacked) return {.packed = &packed, .zero_point = -offset};
    return {.matrix = matrix(), .zero_point = -offset};
  }
};

void multiply(bool may_be_packed, int layout, int64_t trans_a, int64_t trans_b, int offset_c,
              int64_t m, int64_t n, int64_t k, float alpha, const void* a, int64_t lda, int8_t ao,
              const void* b, int64_t ldb, int8_t bo, float beta, int32_t* c, int64_t ldc,
              const int32_t* co) {
  const auto is_known = [&](int64_t trans) {
    return trans == kNoTrans || trans == kTrans || (may_be_packed && trans == kPacked);
  };
  const Argument left{layout, kAMatrix, trans_a, m, n, k, a, lda, 9, 10};
  const Argument right{layout, kBMatrix, trans_b, m, n, k, b, ldb, 12, 13};
  require_layout(layout);
  require(is_known(trans_a), 2, "no such transpose");
  require(is_known(trans_b), 3, "no such transpose");
  require(offset_c >= kRowOffset && offset_c <= kFixOffset, 4, "no such offset");
  require_sizes(m, n, k, 5);
  left.require_ld();
  right.require_ld();
  require(Storage{layout == kRowMajor, ldc}.holds(m, n), 17, "the leading dimension is too small");
  if (m == 0 || n == 0) return;
  require(c != nullptr, 16, "it is null");
  require(co != nullptr, 18, "it is null");

  const Packed packed_a = left.open();
  const Packed packed_b = right.open();
  run({.m = m,
       .n = n,
       .k = k,
       .alpha = alpha,
       .beta = beta,
       .a = left.factor(packed_a, ao),
       .b = right.factor(packed_b, bo),
       .c = layout == kRowMajor ? row_major(c, ldc) : col_major(c, ldc),
       .offset = co,
       .offset_form = offset_c == kRowOffset   ? GEMM8_PER_COLUMN
                      : offset_c == kColOffset ? GEMM8_PER_ROW
                                               : GEMM8_SCALAR,
       .rounds_before_offset = false});
}

size_t size_to_pack(int identifier, int64_t m, int64_t n, int64_t k) {
  require_identifier(identifier, 1);
  require_sizes(m, n, k, 2);
  return pack_buffer_size(k, identifier == kAMatrix ? m : n);
}

void pack(int layout, int identifier, int trans, int64_t m, int64_t n, int64_t k,
          const void* source, int64_t ld, void* buffer) {
  // MKL reports ld, the eighth parameter, as the ninth.
  const Argument argument{layout, identifier, trans, m, n, k, source, ld, 7, 9};
  require_layout(layout);
  require_identifier(identifier, 2);
  require(trans >= kNoTrans && trans <= kConjTrans, 3, "no such transpose");
  require_sizes(m, n, k, 4);
  argument.require_ld();
  require(buffer != nullptr, 9, "it is null");
  const gemm8_matrix matrix = argument.is_a() ? transposed(argument.matrix()) : argument.matrix();
  write_pack_buffer(Packed::pack(k, argument.outer(), matrix), identifier, buffer);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): Size is a type
#define GEMM8_MKL_PRODUCT(name, may_be_packed, Size, Transpose)                                  \
  GEMM8_API void name(int layout, Transpose trans_a, Transpose trans_b, int offset_c, Size m,    \
                      Size n, Size k, float alpha, const void* a, Size lda, int8_t ao,           \
                      const void* b, Size ldb, int8_t bo, float beta, int32_t* c, Size ldc,      \
                      const int32_t* co) {                                                       \
    reporting_errors(__func__, [&] {                                                             \
      multiply(may_be_packed, layout, trans_a, trans_b, offset_c, m, n, k, alpha, a, lda, ao, b, \
               ldb, bo, beta, c, ldc, co);                                                       \
    });                                                                                          \
  }

// MKL declares the transposes of _compute as sizes, since they may also say "packed".
#define GEMM8_MKL_ENTRIES(suffix, Size)                                                         \
  GEMM8_MKL_PRODUCT(cblas_gemm_s8u8s32##suffix, false, Size, int)                               \
  GEMM8_MKL_PRODUCT(cblas_gemm_s8u8s32_compute##suffix, true, Size, Size)                       \
  GEMM8_API size_t cblas_gemm_s8u8s32_pack_get_size##suffix(int identifier, Size m, Size n,     \
                                                            Size k) {                           \
    size_t bytes = 0;                                                                           \
    reporting_errors(__func__, [&] { bytes = size_to_pack(identifier, m, n, k); });             \
    return bytes;                                                                               \
  }                                                                                             \
  GEMM8_API void cblas_gemm_s8u8s32_pack##suffix(int layout, int identifier, int trans, Size m, \
                                                 Size n, Size k, const void* source, Size ld,   \
                                                 void* buffer) {                                \
    reporting_errors(__func__,                                                                  \
                     [&] { pack(layout, identifier, trans, m, n, k, source, ld, buffer); });    \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
GEMM8_MKL_ENTRIES(, int32_t)
GEMM8_MKL_ENTRIES(_64, int64_t)
}

}  // namespace gemm8::blas
