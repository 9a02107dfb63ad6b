// The drop-in where the real libraries cannot be the judge: full-range data, sums beyond 32 bits,
// and arguments that crash them. client.c compares the rest.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

extern "C" {
void cblas_gemm_s8u8s32(int, int, int, int, int, int, int, float, const void*, int, int8_t,
                        const void*, int, int8_t, float, int32_t*, int, const int32_t*);
void cblas_gemm_s8u8s32_compute(int, int, int, int, int, int, int, float, const void*, int, int8_t,
                                const void*, int, int8_t, float, int32_t*, int, const int32_t*);
size_t cblas_gemm_s8u8s32_pack_get_size(int, int, int, int);
void cblas_gemm_s8u8s32_pack(int, int, int, int, int, int, const void*, int, void*);
void cblas_gemm_s8u8s32_64(int, int, int, int, int64_t, int64_t, int64_t, float, const void*,
                           int64_t, int8_t, const void*, int64_t, int8_t, float, int32_t*, int64_t,
                           const int32_t*);
void cblas_gemm_s8u8s32_compute_64(int, int64_t, int64_t, int, int64_t, int64_t, int64_t, float,
                                   const void*, int64_t, int8_t, const void*, int64_t, int8_t,
                                   float, int32_t*, int64_t, const int32_t*);
size_t cblas_gemm_s8u8s32_pack_get_size_64(int, int64_t, int64_t, int64_t);
void cblas_gemm_s8u8s32_pack_64(int, int, int, int64_t, int64_t, int64_t, const void*, int64_t,
                                void*);
int dnnl_gemm_u8s8s32(char, char, char, int64_t, int64_t, int64_t, float, const void*, int64_t,
                      uint8_t, const void*, int64_t, int8_t, float, int32_t*, int64_t,
                      const int32_t*);
int dnnl_gemm_s8s8s32(char, char, char, int64_t, int64_t, int64_t, float, const void*, int64_t,
                      int8_t, const void*, int64_t, int8_t, float, int32_t*, int64_t,
                      const int32_t*);
}

namespace {

constexpr int kRowMajor = 101, kColMajor = 102, kNoTrans = 111, kPacked = 151;
constexpr int kAMatrix = 161, kBMatrix = 162, kRowOffset = 171, kFixOffset = 173;
constexpr int32_t kZero = 0;

using Bytes = std::vector<uint8_t>;
using Sums = std::vector<int32_t>;

// Dense matrices with every byte value, an old C beyond f32's integers, and an offset per column.
struct Problem {
  int layout, m, n, k;
  Bytes a = Bytes(m * k), b = Bytes(k * n);
  Sums c = Sums(m * n), co = Sums(n);

  Problem(int order, int rows, int columns, int depth)
      : layout(order), m(rows), n(columns), k(depth) {
    std::mt19937 random(1);
    for (uint8_t& value : a) value = random();
    for (uint8_t& value : b) value = random();
    for (int32_t& value : c) value = static_cast<int32_t>(random()) / 4;
    for (int32_t& value : co) value = static_cast<int32_t>(random()) / 4;
  }

  int lda() const { return std::max(1, layout == kRowMajor ? k : m); }
  int ldb() const { return std::max(1, layout == kRowMajor ? n : k); }
  int ldc() const { return layout == kRowMajor ? n : m; }
  int at(int i, int j, int ld) const { return layout == kRowMajor ? i * ld + j : j * ld + i; }

  Sums expected(bool a_is_signed, bool b_is_signed, int add_to_a, int add_to_b, int beta) const {
    const auto value = [](uint8_t byte, bool is_signed) -> int64_t {
      return is_signed ? static_cast<int8_t>(byte) : byte;
    };
    Sums result = c;
    for (int i = 0; i < m; ++i) {
      for (int j = 0; j < n; ++j) {
        int64_t sum = int64_t{beta} * c[at(i, j, ldc())] + co[j];
        for (int p = 0; p < k; ++p) {
          sum += (value(a[at(i, p, lda())], a_is_signed) + add_to_a) *
                 (value(b[at(p, j, ldb())], b_is_signed) + add_to_b);
        }
        result[at(i, j, ldc())] = std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX);
      }
    }
    return result;
  }
  Sums expected_from_mkl(int ao, int bo, int beta) const {
    return expected(layout == kColMajor, layout == kRowMajor, ao, bo, beta);
  }

  // The packed matrix starts `shift` bytes into the result, which ends where its buffer does.
  Bytes pack(int identifier, int shift = 0) const {
    Bytes buffer(shift + cblas_gemm_s8u8s32_pack_get_size(identifier, m, n, k));
    const bool is_a = identifier == kAMatrix;
    cblas_gemm_s8u8s32_pack(layout, identifier, kNoTrans, m, n, k, is_a ? a.data() : b.data(),
                            is_a ? lda() : ldb(), buffer.data() + shift);
    return buffer;
  }

  Sums compute(const void* packed_a, const void* packed_b, int ao, int bo, int beta) const {
    Sums result = c;
    cblas_gemm_s8u8s32_compute(layout, packed_a ? kPacked : kNoTrans, packed_b ? kPacked : kNoTrans,
                               kRowOffset, m, n, k, 1, packed_a ? packed_a : a.data(), lda(), ao,
                               packed_b ? packed_b : b.data(), ldb(), bo, beta, result.data(),
                               ldc(), co.data());
    return result;
  }
};

TEST(Mkl, The64BitNamesTakeStridesBeyond32Bits) {
  constexpr int64_t kStride = (int64_t{1} << 32) + 1;
  void* pages = mmap(nullptr, kStride + 1, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  auto* a = static_cast<uint8_t*>(pages);
  a[0] = 2;
  a[kStride] = 200;
  const int8_t b = -3;
  Sums c(2);
  cblas_gemm_s8u8s32_64(kRowMajor, kNoTrans, kNoTrans, kFixOffset, 2, 1, 1, 1, a, kStride, 0, &b, 1,
                        0, 0, c.data(), 1, &kZero);
  EXPECT_EQ(c, (Sums{-6, -600}));

  Bytes packed(cblas_gemm_s8u8s32_pack_get_size_64(kAMatrix, 2, 1, 1));
  cblas_gemm_s8u8s32_pack_64(kRowMajor, kAMatrix, kNoTrans, 2, 1, 1, a, kStride, packed.data());
  cblas_gemm_s8u8s32_compute_64(kRowMajor, kPacked, kNoTrans, kFixOffset, 2, 1, 1, 1, packed.data(),
                                kStride, 0, &b, 1, 0, 1, c.data(), 1, &kZero);
  EXPECT_EQ(c, (Sums{-12, -1200}));
  munmap(pages, kStride + 1);
}

TEST(Mkl, IsExactOnFullRangeDataPlainOrPacked) {
  for (const int layout : {kRowMajor, kColMajor}) {
    for (const int k : {0, 301}) {
      const Problem p(layout, 19, 37, k);
      const Bytes a = p.pack(kAMatrix), b = p.pack(kBMatrix);
      for (const int beta : {0, 1, 3}) {
        SCOPED_TRACE(testing::Message() << "layout " << layout << " k " << k << " beta " << beta);
        const Sums expected = p.expected_from_mkl(127, -128, beta);
        Sums c = p.c;
        cblas_gemm_s8u8s32(layout, kNoTrans, kNoTrans, kRowOffset, p.m, p.n, k, 1, p.a.data(),
                           p.lda(), 127, p.b.data(), p.ldb(), -128, beta, c.data(), p.ldc(),
                           p.co.data());
        EXPECT_EQ(c, expected);
        EXPECT_EQ(p.compute(a.data(), nullptr, 127, -128, beta), expected);
        EXPECT_EQ(p.compute(nullptr, b.data(), 127, -128, beta), expected);
        EXPECT_EQ(p.compute(a.data(), b.data(), 127, -128, beta), expected);
      }
    }
  }
}

TEST(OneDnn, IsExactOnFullRangeData) {
  const Problem p(kRowMajor, 19, 37, 301);
  for (const int beta : {0, 1, 3}) {
    Sums c = p.c;
    EXPECT_EQ(dnnl_gemm_u8s8s32('N', 'N', 'R', p.m, p.n, p.k, 1, p.a.data(), p.k, 255, p.b.data(),
                                p.n, -128, beta, c.data(), p.n, p.co.data()),
              0);
    EXPECT_EQ(c, p.expected(false, true, -255, 128, beta));
    c = p.c;
    EXPECT_EQ(dnnl_gemm_s8s8s32('N', 'N', 'R', p.m, p.n, p.k, 1, p.a.data(), p.k, -128, p.b.data(),
                                p.n, 127, beta, c.data(), p.n, p.co.data()),
              0);
    EXPECT_EQ(c, p.expected(true, true, 128, -127, beta));
  }
}

TEST(Mkl, PackedBuffersMayLieAnywhereAndBeMoved) {
  const Problem p(kRowMajor, 3, 20, 9);
  const Sums expected = p.expected_from_mkl(0, 0, 0);
  for (int shift = 0; shift < 64; ++shift) {
    Bytes b = p.pack(kBMatrix, shift);
    EXPECT_EQ(p.compute(nullptr, b.data() + shift, 0, 0, 0), expected);
    std::memmove(b.data(), b.data() + shift, b.size() - shift);
    EXPECT_EQ(p.compute(nullptr, b.data(), 0, 0, 0), expected);
  }
}

TEST(Mkl, SumsBeyond32BitsSaturateOrAreScaledBack) {
  constexpr int kDepth = 1 << 17;
  const Bytes a(kDepth, 255), b(kDepth, 0x80);
  const auto with_alpha = [&](float alpha) {
    int32_t c = 0;
    cblas_gemm_s8u8s32(kRowMajor, kNoTrans, kNoTrans, kFixOffset, 1, 1, kDepth, alpha, a.data(),
                       kDepth, 0, b.data(), 1, 0, 0, &c, 1, &kZero);
    return c;
  };
  EXPECT_EQ(with_alpha(1), INT32_MIN);
  EXPECT_EQ(with_alpha(-1), INT32_MAX);
  EXPECT_EQ(with_alpha(1.0F / kDepth), 255 * -128);
}

TEST(DropIn, TiesGoAwayFromZeroAndOnlyMklRoundsTheOffsetIn) {
  const uint8_t a = 1;
  const int8_t b[] = {1, 5, -5};
  const int32_t co = -1;
  Sums c(3);
  cblas_gemm_s8u8s32(kRowMajor, kNoTrans, kNoTrans, kFixOffset, 1, 3, 1, 0.5F, &a, 1, 0, b, 3, 0, 0,
                     c.data(), 3, &co);
  EXPECT_EQ(c, (Sums{-1, 2, -4}));
  dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 3, 1, 0.5F, &a, 1, 0, b, 3, 0, 0, c.data(), 3, &co);
  EXPECT_EQ(c, (Sums{0, 2, -4}));
}

// oneDNN's own error grows with k.
TEST(OneDnn, AFractionalAlphaRoundsOnceAtAnyDepth) {
  for (const int k : {1024, 4096}) {
    for (const bool a_is_signed : {false, true}) {
      Problem p(kRowMajor, 50, 50, k);
      std::ranges::fill(p.co, 0);
      Sums expected = p.expected(a_is_signed, true, 0, 0, 0);
      for (int32_t& sum : expected) sum = sum / 2 + sum % 2;  // ties away from zero
      const auto multiply = [&](auto entry) {
        return entry('N', 'N', 'F', p.m, p.n, k, 0.5F, p.a.data(), k, 0, p.b.data(), p.n, 0, 0,
                     p.c.data(), p.n, &kZero);
      };
      ASSERT_EQ(a_is_signed ? multiply(dnnl_gemm_s8s8s32) : multiply(dnnl_gemm_u8s8s32), 0);
      EXPECT_EQ(p.c, expected) << "k " << k;
    }
  }
}

TEST(Mkl, RefusesABufferThatWasPackedForAnotherCall) {
  const Problem p(kRowMajor, 8, 8, 8);
  for (const Bytes& b :
       {p.pack(kAMatrix), Problem(kColMajor, 8, 8, 8).pack(kBMatrix),
        Problem(kColMajor, 8, 8, 8).pack(kAMatrix), Problem(kRowMajor, 8, 7, 8).pack(kBMatrix),
        Problem(kRowMajor, 8, 8, 7).pack(kBMatrix), Bytes(4096)}) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(p.compute(nullptr, b.data(), 0, 0, 0), p.c);
    EXPECT_NE(testing::internal::GetCapturedStderr().find(
                  "parameter 12 was incorrect on entry to cblas_gemm_s8u8s32_compute"),
              std::string::npos);
  }
}

TEST(DropIn, RefusesNullPointers) {
  const uint8_t one = 1;
  int32_t c = 7;
  for (const int null : {9, 12, 16, 18}) {
    const void* a = null == 9 ? nullptr : &one;
    const void* b = null == 12 ? nullptr : &one;
    int32_t* result = null == 16 ? nullptr : &c;
    const int32_t* co = null == 18 ? nullptr : &kZero;
    testing::internal::CaptureStderr();
    cblas_gemm_s8u8s32(kRowMajor, kNoTrans, kNoTrans, kFixOffset, 1, 1, 1, 1, a, 1, 0, b, 1, 0, 0,
                       result, 1, co);
    EXPECT_NE(testing::internal::GetCapturedStderr().find("parameter " + std::to_string(null)),
              std::string::npos);
    EXPECT_EQ(dnnl_gemm_u8s8s32('N', 'N', 'F', 1, 1, 1, 1, a, 1, 0, b, 1, 0, 0, result, 1, co), 2);
  }
  EXPECT_EQ(c, 7);
}

}  // namespace
