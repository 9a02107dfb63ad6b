// Sums that may leave 32 bits: exact on both sides of the bound, and rounded or saturated once.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

__extension__ using Int128 = __int128;

// A product of two constant matrices.
struct Constants {
  int64_t k;
  uint8_t a;
  int8_t b;
  int32_t a_zero_point = 0, b_zero_point = 0, offset = 0, old_c = 0;

  Int128 sum() const {
    return Int128{k} * (int64_t{a} - a_zero_point) * (int64_t{b} - b_zero_point) + offset + old_c;
  }
};

class Wide : public IsaTest {
 protected:
  // Checks an s32 and an f32 result, and returns the method.
  std::string check(const Constants& x) {
    return check(x, effort.is_least() && x.k > 1000 ? 3 : 17);
  }

  std::string check(const Constants& x, int64_t m, int64_t n = 3) {
    const std::vector<uint8_t> a(m * x.k, x.a);
    const std::vector<int8_t> b(x.k * n, x.b);
    std::vector<int32_t> integers(m * n, x.old_c);
    Matmul matmul(m, n, x.k, row_major(a.data()), row_major(b.data()), row_major(integers.data()));
    if (x.a_zero_point != 0) matmul.a_zero_point = scalar(&x.a_zero_point);
    if (x.b_zero_point != 0) matmul.b_zero_point = scalar(&x.b_zero_point);
    if (x.offset != 0) matmul.epilogue.offset = scalar(&x.offset);
    matmul.epilogue.accumulate = x.old_c != 0;
    matmul.run(context);
    const auto saturated = static_cast<int32_t>(std::clamp<Int128>(x.sum(), INT32_MIN, INT32_MAX));
    EXPECT_EQ(integers, std::vector<int32_t>(m * n, saturated)) << "k " << x.k;
    if (x.old_c == 0) {
      std::vector<float> floats(m * n);
      matmul.c = row_major(floats.data());
      matmul.run(context);
      EXPECT_EQ(floats, std::vector<float>(m * n, static_cast<float>(x.sum()))) << "k " << x.k;
    }
    return last_call().method;
  }
};
GEMM8_FOR_EACH_ISA(Wide);

TEST_P(Wide, TakesOverAbove65793TermsOfU8TimesS8) {
  EXPECT_NE(check({65793, 255, -128}), "wide");
  EXPECT_EQ(check({65794, 255, -128}), "wide");
  EXPECT_EQ(check({66400, 255, 127}), "wide");
}

TEST_P(Wide, TakesOverAbove33025TermsWithTheWorstZeroPoints) {
  EXPECT_NE(check({33025, 0, -128, 255, 127}), "wide");
  EXPECT_EQ(check({33026, 0, -128, 255, 127}), "wide");
  EXPECT_EQ(check({33026, 0, 127, 255, -128}), "wide");
}

// The families' corrections wrap in different places on the way.
TEST_P(Wide, EveryFamilyIsExactAtTheBound) {
  const auto check_family = [&](const char* name, int64_t m) {
    context.family = name;
    EXPECT_EQ(check({65793, 255, -128}, m), name);
    EXPECT_EQ(check({33025, 0, -128, 255, 127}, m), name);
  };
  for (const FamilyCase& family : family_cases(context)) {
    if (family.context.l1_bytes == 0) check_family(family.context.family, effort.pick(3, 17, 17));
  }
  if (isa() != GEMM8_ISA_PORTABLE) check_family("unpacked", 1);
  if (isa() >= GEMM8_ISA_AVX512_VNNI) check_family("unpacked_vnni", 3);
}

TEST_P(Wide, ZeroPointsMayBeAnyS32) {
  for (const int32_t a_zero_point : {INT32_MIN, -70000, 300, INT32_MAX}) {
    for (const int32_t b_zero_point : {INT32_MIN, -129, 0, 46341, INT32_MAX}) {
      check({67, 201, -77, a_zero_point, b_zero_point});
    }
  }
}

// With one row and a plain B, A less its zero point is held in 16 bits.
TEST_P(Wide, TakesOverWhereAWidenedAWouldOverflow) {
  for (const uint8_t a : {0, 255}) {
    for (const int32_t zero_point : {-32512, 32512}) {
      EXPECT_NE(check({67, a, -128, zero_point}, 1), "wide");
    }
    for (const int32_t zero_point : {-32513, -32768, 32769, 70000}) {
      check({67, a, -128, zero_point}, 1);
    }
  }
}

TEST_P(Wide, OffsetsAndTheOldCSaturateOnlyAtTheEnd) {
  for (const int32_t offset : {INT32_MIN, INT32_MIN + 2186880, 0, INT32_MAX - 2169795, INT32_MAX}) {
    for (const int32_t old_c : {INT32_MIN, -1, 0, 1, INT32_MAX}) {
      check({.k = 67, .a = 255, .b = 127, .offset = offset, .old_c = old_c});
      check({.k = 67, .a = 255, .b = -128, .offset = offset, .old_c = old_c});
    }
  }
}

// 2^60 + 2^36 + 1 is just past a tie between floats. By way of a double it would be the tie.
TEST_P(Wide, RoundsToAFloatOnce) {
  const Constants x{1, 0, 0, -(1 << 30), -(1 << 30) - 64, 1};
  ASSERT_NE(static_cast<float>(x.sum()), static_cast<float>(static_cast<double>(x.sum())));
  check(x);
}

// The bound must come from every value of a vector, not from its first.
TEST_P(Wide, OneLargeValueInAVectorIsEnough) {
  const int64_t side = 37;
  const std::vector<uint8_t> a(side * 4, 255);
  const std::vector<int8_t> b(4 * side, 127);
  std::vector<int32_t> values(side);
  values.back() = INT32_MAX;
  for (int which = 0; which < 3; ++which) {
    std::vector<float> c(side * side);
    Matmul matmul(side, side, 4, row_major(a.data()), row_major(b.data()), row_major(c.data()));
    if (which == 0) matmul.a_zero_point = per_row(values.data());
    if (which == 1) matmul.b_zero_point = per_column(values.data());
    if (which == 2) matmul.epilogue.offset = per_column(values.data());
    matmul.run(context);
    Constants last{4, 255, 127};
    EXPECT_EQ(c.front(), static_cast<float>(last.sum()));
    (which == 0 ? last.a_zero_point : which == 1 ? last.b_zero_point : last.offset) = INT32_MAX;
    EXPECT_EQ(c.back(), static_cast<float>(last.sum()));
  }
}

}  // namespace
}  // namespace gemm8::test
