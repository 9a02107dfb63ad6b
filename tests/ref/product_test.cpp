// The oracle's products, against their definitions written as the plainest loops.
#include <gtest/gtest.h>

#include <random>

#include "ref/oracle.hpp"

namespace gemm8::ref {
namespace {

template <class T>
std::vector<T> random_bytes(size_t count) {
  std::mt19937 random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

TEST(OracleProduct, FindsTheFirstWrongElementOfABroadcastBatch) {
  constexpr int64_t kCount = 2, kM = 130, kN = 301, kK = 37;
  const auto a = random_bytes<uint8_t>(kCount * kM * kK);
  auto b = random_bytes<int8_t>(kN * kK);
  const auto za = random_bytes<uint8_t>(kM);
  const auto zb = random_bytes<int8_t>(kN);
  std::vector<int32_t> c(kCount * kM * kN);
  for (int64_t i = 0; i < kCount * kM; ++i) {
    for (int64_t j = 0; j < kN; ++j) {
      for (int64_t p = 0; p < kK; ++p) {
        c[i * kN + j] += (a[i * kK + p] - za[i % kM]) * (b[j * kK + p] - zb[j]);
      }
    }
  }
  const int64_t a_step = kM * kK;
  const int64_t c_step = kM * kN;
  const gemm8_matmul_desc desc{.m = kM,
                               .n = kN,
                               .k = kK,
                               .a = {a.data(), GEMM8_U8, 0, 0, &a_step},
                               .b = {b.data(), GEMM8_S8, 1, kK},
                               .c = {c.data(), GEMM8_S32, 0, 0, &c_step},
                               .a_zero_point = {za.data(), GEMM8_U8, GEMM8_PER_ROW},
                               .b_zero_point = {zb.data(), GEMM8_S8, GEMM8_PER_COLUMN},
                               .batch_rank = 1,
                               .batch_dims = &kCount};
  Oracle oracle;
  const Verdict right = oracle.check(desc);
  EXPECT_TRUE(right.passed());
  EXPECT_EQ(right.elements, std::ssize(c));

  ++c.back();
  --c[c_step + 5 * kN + 299];
  const Verdict wrong = oracle.check(desc);
  EXPECT_EQ(wrong.wrong, 2);
  const Mismatch first = wrong.first_wrong.value_or(Mismatch{});
  EXPECT_EQ(std::tuple(first.batch, first.row, first.column), std::tuple(1, 5, 299));
  EXPECT_EQ(first.got + 1, first.low);
}

TEST(OracleProduct, DoesNotReuseAProductOfOtherValues) {
  int8_t a = 3;
  int8_t b = 5;
  int32_t c = 15;
  const gemm8_matmul_desc desc{
      .m = 1, .n = 1, .k = 1, .a = {&a, GEMM8_S8}, .b = {&b, GEMM8_S8}, .c = {&c, GEMM8_S32}};
  Oracle oracle;
  EXPECT_TRUE(oracle.check(desc).passed());
  a = 4;
  EXPECT_FALSE(oracle.check(desc).passed());
  b = 6;
  c = 24;
  EXPECT_TRUE(oracle.check(desc).passed());
}

TEST(OracleProduct, SumsPast64BitsAndRoundsOnce) {
  constexpr int64_t kK = 1 << 17;
  const std::vector<uint8_t> bytes(kK, 255);
  int32_t zero_point = 0;
  float c = 255.0F * 255 * kK;
  gemm8_matmul_desc desc{.m = 1,
                         .n = 1,
                         .k = kK,
                         .a = {bytes.data(), GEMM8_U8},
                         .b = {bytes.data(), GEMM8_U8},
                         .c = {&c, GEMM8_F32},
                         .a_zero_point = {.data = &zero_point, .form = GEMM8_SCALAR},
                         .b_zero_point = {.data = &zero_point, .form = GEMM8_SCALAR}};
  EXPECT_TRUE(Oracle().check(desc).passed());
  zero_point = INT32_MIN;
  c = 0x1p79F + 0x1p57F;  // 2^17 * (2^31 + 255)^2
  EXPECT_TRUE(Oracle().check(desc).passed());
  int32_t saturated = INT32_MAX;
  desc.c = {&saturated, GEMM8_S32};
  EXPECT_TRUE(Oracle().check(desc).passed());
}

TEST(OracleProduct, AnUnscaledSumKeepsItsLowBits) {
  const std::vector<uint8_t> a(519, 255);
  const std::vector<int8_t> b(519, 127);
  int32_t c = 16807815;
  const gemm8_matmul_desc desc{.m = 1,
                               .n = 1,
                               .k = 519,
                               .a = {a.data(), GEMM8_U8},
                               .b = {b.data(), GEMM8_S8},
                               .c = {&c, GEMM8_S32}};
  EXPECT_TRUE(Oracle().check(desc).passed());
  c = 16807816;
  EXPECT_FALSE(Oracle().check(desc).passed());
}

TEST(OracleConvolution, PadsWithTheZeroPointInEachGroup) {
  // 2 images of 6 x 5 with 2 groups of 3 channels give 3 x 4 with 2 groups of 2.
  const auto input = random_bytes<uint8_t>(2 * 6 * 5 * 6);
  const auto filter = random_bytes<int8_t>(4 * 3 * 2 * 3);
  const auto offset = random_bytes<int8_t>(4);
  const int32_t zero_point = 200;
  std::vector<int32_t> output;
  for (int pixel = 0; pixel < 2 * 3 * 4; ++pixel) {
    for (int out = 0; out < 4; ++out) {
      int32_t& sum = output.emplace_back(offset[out]);
      for (int tap = 0; tap < 3 * 2 * 3; ++tap) {
        const int y = pixel / 4 % 3 * 2 + tap / 6 - 1;
        const int x = pixel % 4 + tap / 3 % 2 * 2;
        if (y < 0 || x >= 5) continue;
        const int at = ((pixel / 12 * 6 + y) * 5 + x) * 6 + out / 2 * 3 + tap % 3;
        sum += (input[at] - zero_point) * filter[out * 18 + tap];
      }
    }
  }
  const gemm8_convolution_desc desc{
      .batch = 2,
      .height = 6,
      .width = 5,
      .in_channels = 6,
      .out_channels = 4,
      .groups = 2,
      .kernel_height = 3,
      .kernel_width = 2,
      .stride_height = 2,
      .dilation_width = 2,
      .pad_top = 1,
      .pad_right = 1,
      .input = {input.data(), GEMM8_U8},
      .filter = filter.data(),
      .filter_type = GEMM8_S8,
      .output = {output.data(), GEMM8_S32},
      .input_zero_point = {.data = &zero_point, .form = GEMM8_SCALAR},
      .epilogue = {.offset = {offset.data(), GEMM8_S8, GEMM8_PER_COLUMN}}};
  EXPECT_TRUE(Oracle().check(desc).passed());
  EXPECT_EQ(Oracle().check(desc).elements, std::ssize(output));
  ++output[7];
  EXPECT_EQ(Oracle().check(desc).first_wrong.value_or(Mismatch{}).column, 3);
}

}  // namespace
}  // namespace gemm8::ref
