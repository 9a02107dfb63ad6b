// The options under which NaN and infinities in float operands do not become ordinary numbers.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

constexpr gemm8_type kFloatTypes[] = {GEMM8_F32, GEMM8_BF16, GEMM8_F16};
constexpr float kNonFinite[] = {NAN, INFINITY, -INFINITY};

std::vector<std::byte> stored_as(gemm8_type type, const std::vector<float>& values) {
  std::vector<std::byte> bytes(values.size() * size_of(type));
  for (size_t i = 0; i < values.size(); ++i) store(&bytes[i * size_of(type)], type, values[i]);
  return bytes;
}

class PropagateNan : public IsaTest {};
GEMM8_FOR_EACH_ISA(PropagateNan);

TEST_P(PropagateNan, MakesTheRowNanAndIsOffByDefault) {
  const float a[] = {NAN, 1, 2, 0, 1, 2};
  const float ones[] = {1, 1, 1};
  const Packed weights = Packed::quantize(3, 1, row_major(ones), symmetric(GEMM8_PER_COLUMN));
  float y[2];
  Matmul matmul(2, row_major(a), weights, row_major(y));
  matmul.a_quantization = asymmetric(GEMM8_PER_ROW);
  matmul.run(context);
  EXPECT_NEAR(y[0], 2.996, 5e-4);
  const float finite = y[0];
  const Plan without(matmul, context);

  matmul.propagate_nan = 1;
  matmul.run(context);
  EXPECT_TRUE(std::isnan(y[0]));
  EXPECT_EQ(y[1], finite);
  EXPECT_THROW(without.run(matmul), Error);
  y[0] = 0;
  Plan(matmul, context).run(1, a, y);
  EXPECT_TRUE(std::isnan(y[0]));

  matmul.propagate_nan = 2;
  EXPECT_REFUSED(gemm8_matmul(&matmul, &context), "propagate_nan");
}

// The value may lie in any block of K, and with one scale for all rows only its own is NaN.
TEST_P(PropagateNan, SatisfiesTheOracleInEveryFamily) {
  constexpr int64_t kN = 19;
  const gemm8_quantization ways[] = {{}, symmetric(GEMM8_SCALAR), asymmetric(GEMM8_PER_ROW)};
  Random random;
  for (const FamilyCase& family : family_cases(context)) {
    const int64_t m = family.shape.m + 1, k = family.shape.k + 3;
    const auto b = random.bytes<int8_t>(k * kN);
    const std::vector<float> given = random.reals(m, 0.01F, 0.02F), bias = random.reals(kN, 1, 9);
    std::vector<float> values = random.reals(m * k, -2, 2), c(m * kN);
    values.front() = values.back() = NAN;
    for (const float value : {NAN, INFINITY, -INFINITY, NAN, INFINITY, -INFINITY}) {
      values[random.bits() % values.size()] = value;
    }
    for (const gemm8_type type : kFloatTypes) {
      const std::vector<std::byte> a = stored_as(type, values);
      for (const gemm8_quantization& how : ways) {
        for (const bool by_columns : {false, true}) {
          Matmul matmul(m, kN, k, {a.data(), type, by_columns ? 1 : k, by_columns ? m : 1},
                        row_major(b.data()), {c.data(), kAllTypes[random.between(0, 5)]});
          matmul.a_quantization = how;
          if (how.range == GEMM8_RANGE_GIVEN) {
            matmul.a_scale = by_columns ? scalar(given.data()) : per_row(given.data());
          }
          matmul.epilogue.bias = per_column(bias.data());
          matmul.post_ops = {relu()};
          matmul.propagate_nan = 1;
          matmul.run(family.context);
          ASSERT_TRUE(oracle_accepts(matmul.c_desc()))
              << family.name << ", " << family.shape << ", " << name_of(type) << " to "
              << name_of(matmul.c.type) << ", range " << how.range << ", by columns " << by_columns;
        }
      }
    }
  }
}

TEST_P(PropagateNan, HoldsInBatchesOfFewRowsAndOnTheWidePath) {
  constexpr int64_t kN = 5, kK = 9, kCount = 3, kAStep = 2 * kK, kCStep = 2 * kN;
  Random random;
  const auto b = random.bytes<int8_t>(kK * kN);
  std::vector<float> a = random.reals(kCount * kAStep, -2, 2);
  a[kAStep + 4] = INFINITY;
  for (const int32_t zero_point : {0, INT32_MIN}) {
    for (const int64_t m : {1, 2}) {
      std::vector<float> c(kCount * kCStep);
      Matmul matmul(m, kN, kK, row_major(a.data(), 0, &kAStep), row_major(b.data()),
                    row_major(c.data(), 0, &kCStep));
      matmul.batch_rank = 1;
      matmul.batch_dims = &kCount;
      matmul.a_quantization = symmetric(GEMM8_SCALAR);
      matmul.b_zero_point = scalar(&zero_point);
      matmul.propagate_nan = 1;
      matmul.run(context);
      EXPECT_EQ(last_call().method == std::string("wide"), zero_point != 0);
      EXPECT_EQ(std::ranges::count_if(c, [](float x) { return std::isnan(x); }), kN);
      EXPECT_TRUE(oracle_accepts(matmul.c_desc()));
    }
  }
}

TEST(RefuseNan, NamesTheWeightWhereverItLies) {
  constexpr int64_t kK = 3, kN = 5, kStep = kK * kN;
  for (const gemm8_type type : kFloatTypes) {
    for (const bool by_columns : {false, true}) {
      for (int64_t at = 0; at < 2 * kStep; ++at) {
        std::vector<float> values(2 * kStep, 1);
        values[at] = kNonFinite[at % 3];
        const std::vector<std::byte> b = stored_as(type, values);
        gemm8_pack_desc desc{.size = sizeof desc, .k = kK, .n = kN, .count = 2};
        desc.b = {b.data(), type, by_columns ? 1 : kN, by_columns ? kK : 1, &kStep};
        desc.quantization = symmetric(GEMM8_PER_COLUMN);
        EXPECT_NO_THROW(Packed{desc});
        desc.refuse_nan = 1;
        const int64_t row = by_columns ? at % kK : at % kStep / kN;
        const int64_t column = by_columns ? at % kStep / kK : at % kN;
        gemm8_packed* packed = nullptr;
        EXPECT_REFUSED(gemm8_pack(&desc, &packed), std::string(at % 3 == 0 ? "NaN" : "infinity") +
                                                       " in row " + std::to_string(row) +
                                                       ", column " + std::to_string(column) +
                                                       " of matrix " + std::to_string(at / kStep));
        EXPECT_EQ(packed, nullptr);
      }
    }
  }
}

TEST(RefuseNan, ChangesNothingForFiniteWeightsAndIgnoresTheGapsBetweenRows) {
  const float b[] = {FLT_MAX, -1, NAN, -FLT_MAX, FLT_TRUE_MIN, NAN};
  const gemm8_quantization how = symmetric(GEMM8_PER_COLUMN);
  EXPECT_EQ(Packed::quantize_finite(2, 2, row_major(b, 3), how).serialize(),
            Packed::quantize(2, 2, row_major(b, 3), how).serialize());
  EXPECT_THROW(Packed::quantize_finite(2, 3, row_major(b), how), Error);
}

TEST(RefuseNan, IsZeroOrOneAndLetsBytesPass) {
  const uint8_t b[] = {255, 255, 255, 255};
  gemm8_pack_desc desc{.size = sizeof desc, .k = 2, .n = 2, .b = row_major(b), .refuse_nan = 1};
  EXPECT_NO_THROW(Packed{desc});
  desc.refuse_nan = 2;
  size_t bytes = 0;
  EXPECT_REFUSED(gemm8_pack_size(&desc, &bytes), "refuse_nan");
}

}  // namespace
}  // namespace gemm8::test
