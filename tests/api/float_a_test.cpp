// A float A that is quantized inside the call, at the edges of what a row can hold.
#include <cfloat>
#include <cmath>
#include <vector>

#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

using Floats = std::vector<float>;

class FloatA : public IsaTest {
 protected:
  // A times the identity, which is A as it was quantized. Rows have 4 values.
  Floats round_trip(const Floats& a, const gemm8_quantization& quantization, float scale = 0) {
    static constexpr int8_t kIdentity[] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    Floats c(a.size(), NAN);
    Matmul matmul(std::ssize(a) / 4, 4, 4, row_major(a.data()), row_major(kIdentity),
                  row_major(c.data()));
    matmul.a_quantization = quantization;
    if (scale != 0) matmul.a_scale = scalar(&scale);
    matmul.run(context);
    return c;
  }
};
GEMM8_FOR_EACH_ISA(FloatA);

TEST_P(FloatA, AGivenScaleRoundsTiesToEvenAndSaturates) {
  const Floats a = {1, 3, -5, 1e30F, -1e30F, NAN, INFINITY, -INFINITY};
  EXPECT_EQ(round_trip(a, {}, 2), (Floats{0, 4, -4, 254, -256, 0, 254, -256}));
  EXPECT_EQ(round_trip(a, {.narrow = 1}, 2), (Floats{0, 4, -4, 254, -254, 0, 254, -254}));
  EXPECT_EQ(round_trip(a, {.type = GEMM8_U8}, 2), (Floats{0, 4, 0, 510, 0, 0, 510, 0}));
}

TEST_P(FloatA, AnAllZeroRowGivesZerosAndLeavesItsNeighboursAlone) {
  const Floats a = {0, -0.0F, 0, 0, 254, -100, 2, 0, FLT_TRUE_MIN, 0, 0, 0};
  EXPECT_EQ(round_trip(a, symmetric(GEMM8_PER_ROW)),
            (Floats{0, 0, 0, 0, 254, -100, 2, 0, 0, 0, 0, 0}));
  for (const gemm8_form form : {GEMM8_SCALAR, GEMM8_PER_ROW}) {
    EXPECT_EQ(round_trip(Floats(8), symmetric(form)), Floats(8));
    EXPECT_EQ(round_trip(Floats(8), asymmetric(form)), Floats(8));
  }
}

TEST_P(FloatA, NanAndInfinitiesStayOutOfTheRange) {
  for (const gemm8_form form : {GEMM8_SCALAR, GEMM8_PER_ROW}) {
    EXPECT_EQ(round_trip({NAN, INFINITY, -INFINITY, 254}, symmetric(form)),
              (Floats{0, 254, -256, 254}));
    EXPECT_EQ(round_trip({NAN, INFINITY, -10, 500}, asymmetric(form)), (Floats{0, 500, -10, 500}));
    EXPECT_EQ(round_trip({NAN, INFINITY, -INFINITY, NAN}, symmetric(form)),
              (Floats{0, 127, -128, 0}));
  }
}

TEST_P(FloatA, TheWidestRangeDoesNotOverflow) {
  const Floats c = round_trip({0x1p127F, -0x1p127F, 0, 0}, asymmetric(GEMM8_PER_ROW));
  EXPECT_NEAR(c[0], 0x1p127F, 0x1p120F);
  EXPECT_NEAR(c[1], -0x1p127F, 0x1p120F);
  EXPECT_EQ(c[2], 0);
}

// The scale of a row must come from all of it, even where K is cut into blocks.
TEST_P(FloatA, GivesWhatQuantizingFirstGives) {
  for (const FamilyCase& family : family_cases(context)) {
    const int64_t m = family.shape.m + 1;
    const int64_t n = 19;
    const int64_t k = family.shape.k + 3;
    Random random;
    const auto b = random.bytes<int8_t>(k * n);
    for (const gemm8_type type : {GEMM8_F32, GEMM8_BF16, GEMM8_F16}) {
      Grid values(type, m, k, type == GEMM8_F16);
      values.fill(random, -300, 900);
      values.set(m - 1, k - 1, 2000);
      const gemm8_matrix a = values.input({m, k, Guard::after});
      for (const gemm8_quantization how : {symmetric(GEMM8_SCALAR), asymmetric(GEMM8_PER_ROW)}) {
        Floats scales(m);
        std::vector<int32_t> zero_points(m);
        ASSERT_OK(gemm8_find_quantization(m, k, &a, how.range, how.form, scales.data(),
                                          zero_points.data()));
        const gemm8_type byte_type = how.range == GEMM8_RANGE_SYMMETRIC ? GEMM8_S8 : GEMM8_U8;
        std::vector<uint8_t> bytes(m * k);
        for (int64_t at = 0; at < m * k; ++at) {
          const int64_t own = how.form == GEMM8_PER_ROW ? at / k : 0;
          const float steps = static_cast<float>(values.get(at / k, at % k)) / scales[own];
          bytes[at] = encode(std::nearbyint(steps) + zero_points[own], byte_type);
        }
        Floats expected(m * n);
        Matmul first(m, n, k, {bytes.data(), byte_type}, row_major(b.data()),
                     row_major(expected.data()));
        first.a_scale = {scales.data(), GEMM8_F32, how.form};
        first.a_zero_point = {zero_points.data(), GEMM8_S32, how.form};
        first.run(family.context);

        Floats c(m * n);
        Matmul inside(m, n, k, a, row_major(b.data()), row_major(c.data()));
        inside.a_quantization = how;
        inside.run(family.context);
        EXPECT_EQ(c, expected) << name_of(type) << ", " << family.name << ", " << family.shape;
      }
    }
  }
}

}  // namespace
}  // namespace gemm8::test
