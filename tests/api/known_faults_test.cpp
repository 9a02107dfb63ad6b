// Wrong results that users of other int8 libraries have met, each with its right value.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "src/epilogue/ops.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

using U8s = std::vector<uint8_t>;
using S8s = std::vector<int8_t>;
using S32s = std::vector<int32_t>;
using Floats = std::vector<float>;

class KnownFaults : public IsaTest {
 protected:
  // Expects a . b, alone and in every element of a product with enough rows for each dot step.
  template <class A, class B>
  void expect_dot(const std::vector<A>& a, const std::vector<B>& b, int32_t expected,
                  int32_t a_zero_point = 0) {
    const int64_t k = std::ssize(a);
    for (const int64_t side : {1, 3, effort.emulated && k > 1000 ? 9 : 33, 64}) {
      if (side == 64 && isa() != GEMM8_ISA_AVX2) continue;  // only there is it a further step
      std::vector<A> rows;
      std::vector<B> columns;
      for (int64_t copy = 0; copy < side; ++copy) {
        rows.insert(rows.end(), a.begin(), a.end());
        columns.insert(columns.end(), b.begin(), b.end());
      }
      S32s c(side * side);
      Matmul matmul(side, side, k, row_major(rows.data()), col_major(columns.data(), k),
                    row_major(c.data()));
      if (a_zero_point != 0) matmul.a_zero_point = scalar(&a_zero_point);
      matmul.run(context);
      EXPECT_EQ(c, S32s(c.size(), expected)) << "k " << k << ", " << last_call().method;
    }
  }

  // One row of sums, each made as 1 x its value, scaled to type C.
  template <class C>
  std::vector<C> scaled_row(const S8s& sums, float scale) {
    const uint8_t one = 1;
    std::vector<C> c(sums.size());
    Matmul matmul(1, std::ssize(sums), 1, row_major(&one), row_major(sums.data()),
                  row_major(c.data()));
    matmul.b_scale = scalar(&scale);
    matmul.run(context);
    return c;
  }
};
GEMM8_FOR_EACH_ISA(KnownFaults);

TEST_P(KnownFaults, PairsDoNotSaturateAt16Bits) {
  expect_dot(U8s{255, 255}, S8s{127, 127}, 64770);
  expect_dot(U8s{255, 255}, S8s{64, 65}, 32895);
  expect_dot(U8s{255, 255}, S8s{-128, -128}, -65280);
  expect_dot(S8s{127, 127}, S8s{127, 127}, 32258);
}

TEST_P(KnownFaults, Minus128IsNotNegated) {
  expect_dot(S8s{-1}, S8s{-128}, 128);
  expect_dot(S8s{-128}, S8s{-1}, 128);
  expect_dot(S8s{-128, -128}, S8s{-128, -128}, 32768);
}

TEST_P(KnownFaults, TheRawSumMayOverflowWhereTheTrueOneDoesNot) {
  expect_dot(U8s(70000, 255), S8s(70000, 127), 1129030000, 128);
}

TEST_P(KnownFaults, AnS32ResultDoesNotPassThroughAFloat) {
  expect_dot(U8s(519, 255), S8s(519, 127), 16807815);
}

TEST_P(KnownFaults, ZeroPointsReachTheLastColumns) {
  const U8s a(2 * 4, 3);
  for (int64_t n = 1; n <= 130; ++n) {
    S8s b(4 * n);
    S32s c(2 * n);
    S32s expected(2 * n);
    for (int64_t at = 0; at < 4 * n; ++at) b[at] = at % n - 32;
    for (int64_t at = 0; at < 2 * n; ++at) expected[at] = 8 * (at % n - 32);
    const int32_t one = 1;
    Matmul matmul(2, n, 4, row_major(a.data()), row_major(b.data()), row_major(c.data()));
    matmul.a_zero_point = scalar(&one);
    matmul.run(context);
    ASSERT_EQ(c, expected);
  }
}

TEST_P(KnownFaults, EachRowMayHaveItsOwnZeroPoint) {
  const uint8_t a[] = {10, 10, 20, 20};
  const int8_t b[] = {1, 2, 3, 4};
  const int32_t zero_points[] = {9, 18};
  S32s c(4);
  Matmul matmul(2, 2, 2, row_major(a), row_major(b), row_major(c.data()));
  matmul.a_zero_point = per_row(zero_points);
  matmul.run(context);
  EXPECT_EQ(c, (S32s{4, 6, 8, 12}));
}

TEST_P(KnownFaults, AnOffsetDoesNotOverflowTheSum) {
  const int8_t one = 1;
  const int32_t offset = 2147483647;
  const float scale = 1e-8F;
  float c = 0;
  Matmul matmul(1, 1, 1, row_major(&one), row_major(&one), row_major(&c));
  matmul.epilogue.offset = scalar(&offset);
  matmul.a_scale = scalar(&scale);
  matmul.run(context);
  EXPECT_EQ(c, 21.474836F);
}

TEST_P(KnownFaults, TailsRoundAsVectorsDo) {
  const S8s sums = {1, 3, 5, -1, -3, -5};
  const S8s halves = {0, 2, 2, 0, -2, -2};
  for (const size_t n : {17, 33}) {
    for (size_t index = 0; index < sums.size(); ++index) {
      EXPECT_EQ(scaled_row<int8_t>(S8s(n, sums[index]), 0.5F), S8s(n, halves[index]));
    }
  }
}

TEST_P(KnownFaults, HugeValuesSaturate) {
  const uint8_t a = 255;
  const S8s b(33, 127);
  for (const float scale : {1e6F, INFINITY}) {
    for (const gemm8_type type : {GEMM8_S8, GEMM8_U8}) {
      U8s c(33);
      Matmul matmul(1, 33, 1, row_major(&a), row_major(b.data()), {c.data(), type});
      matmul.b_scale = scalar(&scale);
      matmul.run(context);
      EXPECT_EQ(c, U8s(33, type == GEMM8_S8 ? 127 : 255)) << scale;
    }
  }
}

TEST_P(KnownFaults, GeluHasItsLimits) {
  const float x[] = {INFINITY, -INFINITY, NAN, 5e30F, 1};
  const int8_t zeros[5] = {};
  Floats alone(5);
  Floats fused(5);
  Elementwise pass(1, 5, row_major(x), row_major(alone.data()));
  Matmul matmul(1, 5, 1, row_major(zeros), row_major(zeros), row_major(fused.data()));
  matmul.epilogue.bias = per_column(x);
  pass.post_ops = matmul.post_ops = {gelu_tanh()};
  pass.run(context);
  matmul.run(context);
  for (const Floats& y : {alone, fused}) {
    EXPECT_EQ(y[0], INFINITY);
    EXPECT_EQ(y[1], 0);
    EXPECT_TRUE(std::isnan(y[2]));
    EXPECT_EQ(y[3], 5e30F);
    EXPECT_NEAR(y[4], 0.841192, 3e-7);
  }
}

TEST_P(KnownFaults, TheTailOfKDoesNotMixRows) {
  U8s a(17 * 128, 0xFF);
  for (int i = 0; i < 17; ++i) std::fill_n(&a[i * 128], 65, 1);
  const S8s b(65 * 33, 1);
  for (const int32_t zero_point : {0, 1}) {
    S32s c(17 * 33, -1);
    Matmul matmul(17, 33, 65, row_major(a.data(), 128), row_major(b.data()), row_major(c.data()));
    if (zero_point != 0) matmul.a_zero_point = matmul.b_zero_point = scalar(&zero_point);
    matmul.run(context);
    EXPECT_EQ(c, S32s(c.size(), zero_point == 0 ? 65 : 0));
  }
}

// A Product's workspace starts full of 0x55, and each of its operands ends at a guard page.
TEST_P(KnownFaults, PaddingDoesNotRelyOnCleanScratchOrReadPastTheEnd) {
  const Shape shape{77, 131, 203};
  for (const Signs signs : kAllSigns) {
    EXPECT_TRUE(Product({.signs = signs, .packed = false}, shape).check(shape, context));
  }
}

TEST_P(KnownFaults, LeadingDimensionsMayPass32Bits) {
  for (const int64_t m : {3, 35}) {
    const Shape shape{m, 19, 64};
    for (const bool by_columns : {false, true}) {
      for (const gemm8_type type : {GEMM8_S8, GEMM8_F32}) {
        Product product({.packed = type == GEMM8_F32,
                         .a_by_columns = by_columns,
                         .b_by_columns = by_columns,
                         .c_by_columns = by_columns,
                         .fused_to = type,
                         .padding = int64_t{1} << 31},
                        shape);
        EXPECT_TRUE(product.check(shape, context));
      }
    }
  }
}

TEST_P(KnownFaults, AnUnusedStrideIsNotChecked) {
  const uint8_t a[] = {1, 2};
  const int8_t b[] = {3, 4};
  for (const int64_t stride : {0, 1, -7}) {
    int32_t c = 0;
    Matmul(1, 1, 2, row_major(a, stride), col_major(b, stride), row_major(&c, stride)).run(context);
    EXPECT_EQ(c, 11);
  }
  int32_t c = 0;
  gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, 1, 1, 2, a, 0, 0, b, 1, 0, &c, 1);
  EXPECT_EQ(c, 11);
}

TEST_P(KnownFaults, EmptyDimensions) {
  const float bias = 7;
  Floats c(19 * 35, NAN);
  Matmul matmul(19, 35, 0, {nullptr, GEMM8_U8}, {nullptr, GEMM8_S8}, row_major(c.data()));
  matmul.epilogue.bias = scalar(&bias);
  matmul.run(context);
  EXPECT_EQ(c, Floats(c.size(), 7));

  const U8s bytes(35 * 4, 1);
  for (const int64_t m : {0, 19}) {
    Matmul(m, m == 0 ? 35 : 0, 4, row_major(bytes.data()), row_major(bytes.data()),
           row_major(c.data()))
        .run(context);
    EXPECT_EQ(c, Floats(c.size(), 7));
  }
}

// No form is unsupported, so each must be right.
TEST_P(KnownFaults, EveryPostOpWorksWithEveryType) {
  // At x = 4, with alpha 0.5, beta 3, an operand of 2 and an old C of 5.
  const struct {
    gemm8_op op;
    double y;
  } cases[] = {{GEMM8_OP_RELU, 4},
               {GEMM8_OP_LEAKY_RELU, 4},
               {GEMM8_OP_CLIP, 3},
               {GEMM8_OP_GELU_TANH, 3.9999298},
               {GEMM8_OP_GELU_ERF, 3.9998733},
               {GEMM8_OP_TANH, 0.9993293},
               {GEMM8_OP_SIGMOID, 0.9820138},
               {GEMM8_OP_SWISH, 3.5231883},
               {GEMM8_OP_HARDSIGMOID, 1},
               {GEMM8_OP_HARDSWISH, 4},
               {GEMM8_OP_ELU, 4},
               {GEMM8_OP_EXP, 54.59815},
               {GEMM8_OP_SOFTPLUS, 4.253856},
               {GEMM8_OP_MISH, 3.9974128},
               {GEMM8_OP_ABS, 4},
               {GEMM8_OP_SQUARE, 16},
               {GEMM8_OP_SQRT, 2},
               {GEMM8_OP_ROUND, 4},
               {GEMM8_OP_LINEAR, 5},
               {GEMM8_OP_SUM, 5},
               {GEMM8_OP_PRELU, 4},
               {GEMM8_OP_SCALE_SHIFT, 8},
               {GEMM8_OP_ADD, 6},
               {GEMM8_OP_SUB, 2},
               {GEMM8_OP_MUL, 8},
               {GEMM8_OP_DIV, 2},
               {GEMM8_OP_MIN, 2},
               {GEMM8_OP_MAX, 4}};
  ASSERT_EQ(std::size(cases), detail::kPostOps.size());
  const U8s ones(17 * 4, 1);
  for (const gemm8_type type : kAllTypes) {
    const int size = size_of(type);
    uint32_t two = encode(2, type);
    for (const auto [op, y] : cases) {
      U8s c(17 * 17 * size);
      for (size_t at = 0; at < c.size(); at += size) store(&c[at], type, 5);
      Matmul matmul(17, 17, 4, row_major(ones.data()), {ones.data(), GEMM8_S8}, {c.data(), type});
      const bool takes_operand = detail::post_op_row(op).operands > 0;
      matmul.post_ops = {takes_operand ? post_op(op, {&two, type, GEMM8_SCALAR})
                                       : post_op(op, 0.5F, 3)};
      matmul.run(context);
      for (const size_t at : {size_t{0}, c.size() - size}) {
        EXPECT_NEAR(load(&c[at], type), decode(encode(y, type), type), 3e-7 * y)
            << "op " << op << " to " << name_of(type);
      }
    }
  }
}

TEST_P(KnownFaults, ARowIsTheSameAloneAndAmongOthersOnAnyThreads) {
  const int64_t m = 37;
  const int64_t n = effort.emulated ? 147 : 1000;
  const int64_t k = effort.emulated ? 203 : 1000;
  Random random;
  const U8s a = random.bytes<uint8_t>(m * k);
  const Floats scales = random.reals(n, 2e-6F, 1e-5F);
  const Packed b =
      Packed::pack(k, n, row_major(random.bytes<int8_t>(k * n).data()), per_column(scales.data()));
  const auto layer = [&](int64_t first, int64_t rows, const gemm8_context& settings) {
    std::vector<uint32_t> c(rows * n);
    Matmul matmul(rows, row_major(&a[first * k]), b, {c.data(), GEMM8_F32});
    matmul.post_ops = {gelu_tanh()};
    matmul.run(settings);
    return c;
  };
  const auto whole = layer(0, m, context_for(GEMM8_ISA_PORTABLE));
  for (const int threads : {1, 2, 3, 7}) {
    EXPECT_EQ(layer(0, m, context_for(isa(), threads)), whole) << threads << " threads";
    EXPECT_LE(last_call().threads, threads);
    for (const int64_t i : {0, 17, 36}) {
      const auto row = layer(i, 1, context_for(isa(), threads));
      EXPECT_TRUE(std::equal(row.begin(), row.end(), &whole[i * n])) << "row " << i;
    }
  }
  if (!effort.emulated) {
    layer(0, m, context_for(isa(), 7));
    EXPECT_GT(last_call().threads, 1) << "the problem is too small to test threads";
  }
}

TEST_P(KnownFaults, OtherCodeMayChangeTheTilesBetweenCalls) {
  if (isa() != GEMM8_ISA_AMX) GTEST_SKIP() << "only amx has tiles";
  const Shape shape{40, 40, 130};
  Product product({}, shape);
  // Palette 1, with a single tile of one row of 4 bytes.
  alignas(64) uint8_t configuration[64] = {1};
  configuration[16] = 4;
  configuration[48] = 1;
  EXPECT_TRUE(product.check(shape, context));
  EXPECT_STREQ(last_call().method, "amx");
  asm volatile("ldtilecfg %0" : : "m"(configuration));
  EXPECT_TRUE(product.check(shape, context));
  const auto current = [] {
    std::array<uint8_t, 64> stored;
    asm volatile("sttilecfg %0" : "=m"(stored));
    return stored;
  };
  EXPECT_TRUE(std::ranges::equal(current(), configuration)) << "it was live, and must be again";
  asm volatile("tilerelease");
  EXPECT_TRUE(product.check(shape, context));
  EXPECT_EQ(current()[0], 0) << "tiles in use make each switch of threads slower";
}

}  // namespace
}  // namespace gemm8::test
