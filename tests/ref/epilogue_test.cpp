// What the oracle accepts and refuses for one element. The library takes no part.
#include <gtest/gtest.h>

#include "ref/number.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {
namespace {

using Ops = std::vector<gemm8_post_op>;

gemm8_operand scalar(const void* value) { return {.data = value, .form = GEMM8_SCALAR}; }

template <class T>
Verdict judge(float x, const Ops& ops, gemm8_type type, T got, gemm8_epilogue epilogue = {}) {
  epilogue.post_ops = ops.data();
  epilogue.post_op_count = static_cast<int32_t>(ops.size());
  return Oracle().check(gemm8_elementwise_desc{
      .m = 1, .n = 1, .input = {&x, GEMM8_F32}, .output = {&got, type}, .epilogue = epilogue});
}

bool accepts(float x, const Ops& ops, double got) {
  return judge(x, ops, GEMM8_F32, static_cast<float>(got)).passed();
}

TEST(OracleEpilogue, ExactStepsAllowNoUlp) {
  const float t = 0.3F;
  const float u = -7.1F;
  const float x = -1.7F;
  const float gate = std::fma(0.2F, x, 0.5F);
  const std::pair<gemm8_post_op, float> rows[] = {
      {{GEMM8_OP_RELU}, 0},
      {{GEMM8_OP_LEAKY_RELU, t}, t * x},
      {{GEMM8_OP_PRELU, 0, 0, scalar(&u)}, u * x},
      {{GEMM8_OP_CLIP, -1, 2}, -1},
      {{GEMM8_OP_HARDSIGMOID, 0.2F, 0.5F}, gate},
      {{GEMM8_OP_HARDSWISH, 0.2F, 0.5F}, x * gate},
      {{GEMM8_OP_ABS}, -x},
      {{GEMM8_OP_SQUARE}, x * x},
      {{GEMM8_OP_ROUND}, -2},
      {{GEMM8_OP_LINEAR, t, u}, std::fma(x, t, u)},
      {{GEMM8_OP_SCALE_SHIFT, 0, 0, scalar(&t), scalar(&u)}, std::fma(x, t, u)},
      {{GEMM8_OP_SCALE_SHIFT, 0, 0, {}, scalar(&u)}, x + u},
      {{GEMM8_OP_ADD, 0, 0, scalar(&t), scalar(&u)}, x + t * u},
      {{GEMM8_OP_SUB, 0, 0, scalar(&t)}, x - t},
      {{GEMM8_OP_MUL, 0, 0, scalar(&t)}, x * t},
      {{GEMM8_OP_DIV, 0, 0, scalar(&t)}, x / t},
      {{GEMM8_OP_MIN, 0, 0, scalar(&u)}, u},
      {{GEMM8_OP_MAX, 0, 0, scalar(&t)}, t},
  };
  for (const auto& [op, y] : rows) {
    EXPECT_TRUE(accepts(x, {op}, y)) << op.op;
    EXPECT_FALSE(accepts(x, {op}, std::nextafter(y, kInfinity))) << op.op;
    EXPECT_FALSE(accepts(x, {op}, std::nextafter(y, -kInfinity))) << op.op;
  }
}

TEST(OracleEpilogue, ActivationsGetTheirStatedBoundAndNoMore) {
  const std::pair<gemm8_post_op, double (*)(double)> rows[] = {
      {{GEMM8_OP_GELU_TANH},
       [](double x) {
         return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
       }},
      {{GEMM8_OP_GELU_ERF}, [](double x) { return x / 2 * (1 + std::erf(x / std::sqrt(2.0))); }},
      {{GEMM8_OP_TANH}, [](double x) { return std::tanh(x); }},
      {{GEMM8_OP_SIGMOID}, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {{GEMM8_OP_SWISH, 2}, [](double x) { return x / (1 + std::exp(-2 * x)); }},
      {{GEMM8_OP_ELU, 0.5}, [](double x) { return x > 0 ? x : std::expm1(x) / 2; }},
      {{GEMM8_OP_EXP}, [](double x) { return std::exp(x); }},
      {{GEMM8_OP_SOFTPLUS}, [](double x) { return std::log(1 + std::exp(x)); }},
      {{GEMM8_OP_SOFTPLUS, -2}, [](double x) { return std::log(1 + std::exp(-2 * x)) / -2; }},
      {{GEMM8_OP_MISH}, [](double x) { return x * std::tanh(std::log(1 + std::exp(x))); }},
  };
  for (const auto& [op, function] : rows) {
    for (const float x : {-20.0F, -1.3F, -0.4F, 0.7F, 2.9F, 40.0F}) {
      const double y = function(x);
      // Rounding `got` to f32 moves it by up to 0.6e-7 of itself.
      for (const double unit : {-std::max(1.0, std::fabs(y)), std::max(1.0, std::fabs(y))}) {
        EXPECT_TRUE(accepts(x, {op}, y + 2.3e-7 * unit)) << op.op << " at " << x;
        EXPECT_FALSE(accepts(x, {op}, y + 3.7e-7 * unit)) << op.op << " at " << x;
      }
    }
  }
}

TEST(OracleEpilogue, GeluTanhIsHeldToItsRelativeBound) {
  constexpr double kAtMinusFour = -7.024594819e-5;
  EXPECT_TRUE(accepts(-4, {{GEMM8_OP_GELU_TANH}}, kAtMinusFour * (1 + 0.9e-5)));
  EXPECT_FALSE(accepts(-4, {{GEMM8_OP_GELU_TANH}}, kAtMinusFour * (1 + 1.1e-5)));
}

TEST(OracleEpilogue, LaterStepsStretchOrCloseTheInterval) {
  const Ops stretched = {{GEMM8_OP_TANH}, {GEMM8_OP_LINEAR, -1000}};
  EXPECT_TRUE(accepts(0, stretched, 2.9e-4));
  EXPECT_FALSE(accepts(0, stretched, 3.1e-4));
  const Ops closed = {{GEMM8_OP_TANH}, {GEMM8_OP_CLIP, -1, 0.5}};
  EXPECT_TRUE(accepts(3, closed, 0.5));
  EXPECT_FALSE(accepts(3, closed, std::nextafter(0.5F, 0.0F)));
  EXPECT_EQ(judge(3, closed, GEMM8_F32, 0.5F).pinned, 1);
  EXPECT_EQ(judge(0.1F, closed, GEMM8_F32, std::tanh(0.1F)).pinned, 0);
  // Neither end of the interval gives these.
  EXPECT_TRUE(accepts(0, {{GEMM8_OP_TANH}, {GEMM8_OP_ABS}}, 0));
  EXPECT_TRUE(accepts(0, {{GEMM8_OP_TANH}, {GEMM8_OP_SQRT}}, 1e-4));
  EXPECT_TRUE(accepts(0, {{GEMM8_OP_TANH}, {GEMM8_OP_SQRT}}, NAN));
  EXPECT_FALSE(accepts(0, {{GEMM8_OP_TANH}, {GEMM8_OP_SQRT}}, 1e-3));
}

TEST(OracleEpilogue, TiesGoToEvenAndIntegersSaturate) {
  EXPECT_TRUE(judge<int8_t>(2.5, {}, GEMM8_S8, 2).passed());
  EXPECT_FALSE(judge<int8_t>(2.5, {}, GEMM8_S8, 3).passed());
  EXPECT_TRUE(judge<uint8_t>(-3, {}, GEMM8_U8, 0).passed());
  EXPECT_TRUE(judge(3e9, {}, GEMM8_S32, INT32_MAX).passed());
  EXPECT_FALSE(judge(3e9, {}, GEMM8_S32, INT32_MAX - 1).passed());
  EXPECT_TRUE(judge<uint16_t>(257, {}, GEMM8_BF16, 0x4380).passed());
  EXPECT_FALSE(judge<uint16_t>(257, {}, GEMM8_BF16, 0x4381).passed());
  EXPECT_TRUE(judge<uint16_t>(65520, {}, GEMM8_F16, 0x7C00).passed());
  EXPECT_FALSE(judge<uint16_t>(65520, {}, GEMM8_F16, 0x7BFF).passed());
}

TEST(OracleEpilogue, TheOutputZeroPointIsAddedAfterRounding) {
  const float scale = 2;
  const int32_t zero_point = 1;
  const gemm8_epilogue quantized{.c_scale = scalar(&scale), .c_zero_point = scalar(&zero_point)};
  EXPECT_TRUE(judge<int8_t>(5, {}, GEMM8_S8, 3, quantized).passed());
  EXPECT_FALSE(judge<int8_t>(5, {}, GEMM8_S8, 4, quantized).passed());
}

TEST(OracleEpilogue, NanHasOnePattern) {
  EXPECT_TRUE(judge(-NAN, {}, GEMM8_F32, 0x7FC00000U).passed());
  EXPECT_FALSE(judge(-NAN, {}, GEMM8_F32, 0xFFC00000U).passed());
  EXPECT_FALSE(judge(NAN, {}, GEMM8_F32, 0.0F).passed());
  EXPECT_FALSE(judge(1, {}, GEMM8_F32, 0x7FC00000U).passed());
  EXPECT_TRUE(judge<uint16_t>(NAN, {}, GEMM8_F16, 0x7E00).passed());
  EXPECT_FALSE(judge<uint16_t>(NAN, {}, GEMM8_F16, 0x7C01).passed());
  EXPECT_TRUE(judge<int8_t>(NAN, {{GEMM8_OP_CLIP, 1, 2}}, GEMM8_S8, 0).passed());
  EXPECT_FALSE(judge<int8_t>(NAN, {{GEMM8_OP_CLIP, 1, 2}}, GEMM8_S8, 1).passed());
}

TEST(OracleEpilogue, GeluOfInfinities) {
  for (const gemm8_op op : {GEMM8_OP_GELU_TANH, GEMM8_OP_GELU_ERF}) {
    EXPECT_TRUE(accepts(kInfinity, {{op}}, kInfinity));
    EXPECT_FALSE(accepts(kInfinity, {{op}}, 3e38));
    EXPECT_TRUE(accepts(-kInfinity, {{op}}, 0));
    EXPECT_FALSE(accepts(-kInfinity, {{op}}, NAN));
  }
}

TEST(OracleEpilogue, ReadsAnOverwrittenOutputFromItsCopy) {
  const float before = 3;
  float value = 3 * 3 + (3 - 1) * 0.5F;
  const Ops ops = {{GEMM8_OP_MUL, 0, 0, {&value, GEMM8_F32, GEMM8_MATRIX}}, {GEMM8_OP_SUM, 0.5, 1}};
  const gemm8_elementwise_desc desc{.m = 1,
                                    .n = 1,
                                    .input = {&value, GEMM8_F32},
                                    .output = {&value, GEMM8_F32},
                                    .epilogue = {.post_ops = ops.data(), .post_op_count = 2}};
  EXPECT_TRUE(Oracle().check(desc, &before).passed());
  EXPECT_FALSE(Oracle().check(desc).passed());
}

}  // namespace
}  // namespace gemm8::ref
