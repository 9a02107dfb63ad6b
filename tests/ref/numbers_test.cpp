// The oracle's own arithmetic, against libm and against the definitions of the formats.
#include <gtest/gtest.h>

#include "ref/activations.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {
namespace {

TEST(OracleNumbers, ExponentialAgreesWithLibm) {
  for (int step = -70000; step <= 70000; ++step) {
    const double x = step * 0.01;
    ASSERT_NEAR(exponential(x) / std::exp(x), 1, 1e-13) << x;
  }
  EXPECT_TRUE(std::isnan(exponential(NAN)));
}

TEST(OracleNumbers, TurningPointsAreMinima) {
  for (const double step : {-1e-5, 1e-5}) {
    EXPECT_LT(gelu_tanh(kGeluTanhTurn), gelu_tanh(kGeluTanhTurn + step));
    EXPECT_LT(gelu_erf(kGeluErfTurn), gelu_erf(kGeluErfTurn + step));
    EXPECT_LT(mish(kMishTurn), mish(kMishTurn + step));
    EXPECT_LT(gated(kSwishTurn, kSwishTurn), gated(kSwishTurn + step, kSwishTurn + step));
  }
}

TEST(OracleNumbers, DecodesF16) {
  EXPECT_EQ(decode_f16(0x0001), 0x1p-24F);
  EXPECT_EQ(decode_f16(0x0400), 0x1p-14F);
  EXPECT_EQ(decode_f16(0xBC00), -1);
  EXPECT_EQ(decode_f16(0x7BFF), 65504);
  EXPECT_EQ(decode_f16(0xFC00), -kInfinity);
  EXPECT_EQ(std::bit_cast<uint32_t>(decode_f16(0x7E00)), 0x7FC00000U);
}

void expect_nearest_even(float (*decode)(uint16_t), double (*round)(double), uint16_t infinity) {
  for (uint16_t bits = 0; bits < infinity; ++bits) {
    const double low = decode(bits);
    const double high = decode(bits + 1);
    const double gap = bits + 1 < infinity ? high - low : low - decode(bits - 1);
    const auto tie = static_cast<float>(low + gap / 2);
    ASSERT_EQ(round(low), low);
    ASSERT_EQ(round(std::nextafter(tie, 0.0F)), low);
    ASSERT_EQ(round(-tie), bits % 2 == 0 ? -low : -high);
    ASSERT_EQ(round(std::nextafter(tie, kInfinity)), high);
  }
  EXPECT_EQ(round(kInfinity), kInfinity);
  EXPECT_TRUE(std::isnan(round(NAN)));
}

TEST(OracleNumbers, RoundsAroundEveryTieOfTheHalfFormats) {
  expect_nearest_even(decode_f16, round_to_f16, 0x7C00);
  expect_nearest_even(decode_bf16, round_to_bf16, 0x7F80);
}

TEST(OracleQuantize, FindsScalesOfFiniteValues) {
  const float values[3][4] = {{-254, 1, 3, NAN}, {0, 0, 0, 0}, {-51, 204, kInfinity, 0.5}};
  const auto by_rows = [&](gemm8_range range) {
    return quantize(3, 4, {values, GEMM8_F32}, {range, GEMM8_PER_ROW}, {}, {});
  };
  const Quantized symmetric = by_rows(GEMM8_RANGE_SYMMETRIC);
  EXPECT_EQ(symmetric.scales, (std::vector<float>{2, 1, 204.0F / 127}));
  EXPECT_EQ(symmetric.bytes, (std::vector<uint8_t>{129, 0, 2, 0, 0, 0, 0, 0, 224, 127, 127, 0}));
  EXPECT_EQ(by_rows(GEMM8_RANGE_SYMMETRIC_FULL).scales[0], 254.0F / 128);
  const Quantized asymmetric = by_rows(GEMM8_RANGE_ASYMMETRIC);
  EXPECT_EQ(asymmetric.type, GEMM8_U8);
  EXPECT_EQ(asymmetric.scales[2], 1);
  EXPECT_EQ(asymmetric.zero_points, (std::vector<int32_t>{252, 0, 51}));
  EXPECT_EQ(asymmetric.bytes[3], 252) << "NaN is read as 0";
}

TEST(OracleQuantize, NarrowsBeforeTheZeroPoint) {
  const float values[] = {-1000, 1000};
  const float scale = 1;
  const int32_t zero_point = 127;
  const Quantized q =
      quantize(1, 2, {values, GEMM8_F32}, {.type = GEMM8_U8, .narrow = 1},
               {.data = &scale, .form = GEMM8_SCALAR}, {.data = &zero_point, .form = GEMM8_SCALAR});
  EXPECT_EQ(q.bytes, (std::vector<uint8_t>{0, 254}));
}

}  // namespace
}  // namespace gemm8::ref
