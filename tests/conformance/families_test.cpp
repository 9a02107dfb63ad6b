// Every kernel family of an ISA, demanded by name, on all the small products that it takes.
#include <algorithm>
#include <map>

#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

std::vector<Variant> variants() {
  std::vector<Variant> all = assorted_variants();
  for (int index = 0; index < 12; ++index) {
    all.push_back({.signs = kAllSigns[index % 4],
                   .packed = index >= 8,
                   .b_by_columns = index % 8 >= 4,
                   .zero_points = index % 3 == 0,
                   .padding = index % 2,
                   .fill = index % 5 == 0 ? Fill::extremes : Fill::full});
  }
  return all;
}

class Families : public IsaTest {};
GEMM8_FOR_EACH_ISA(Families);

TEST_P(Families, AreExactOnEveryProductThatTheyTake) {
  const Shape largest{13, 131, 200};
  std::map<std::string, int> runs;
  Random random;
  for (const Variant& variant : variants()) {
    Product product(variant, largest);
    for (int64_t k = 1; k <= largest.k; k += random.between(1, effort.pick(80, 6, 1))) {
      for (const char* family : families_of(isa())) {
        const gemm8_context demand =
            with_family(k % 3 == 0 ? with_tiny_caches(context) : context, family);
        const Shape shape{random.between(1, k % 2 == 0 ? 2 : largest.m),
                          random.between(1, random.between(0, 1) == 0 ? 17 : largest.n), k};
        if (!product.suits(shape, demand)) continue;
        ++runs[family];
        ASSERT_TRUE(product.check(shape, demand, k % 5 == 0 ? Guard::before : Guard::after))
            << family;
        ASSERT_STREQ(last_call().method, family);
      }
    }
  }
  // The others are for passes and convolutions, which have sweeps of their own.
  for (const char* family :
       {"chains", "dots", "packed_dots", "column_dots", "unpacked", "unpacked_vnni"}) {
    const std::vector<const char*> own = families_of(isa());
    const bool is_own = std::ranges::count(own, std::string(family)) > 0;
    EXPECT_EQ(runs[family] > 0, is_own) << family;
  }
}

// Weights that are too large for a cache get tiles and prefetches of their own.
TEST_P(Families, AreExactOnOneRowOverLargeWeights) {
  if (effort.is_least()) GTEST_SKIP() << "too slow under emulation";
  const Shape shape{1, 33003, 517};
  int runs = 0;
  for (const Variant& variant :
       {Variant{}, Variant{.signs = kAllSigns[3], .zero_points = true, .fused_to = GEMM8_U8}}) {
    Product product(variant, shape);
    for (const char* family : families_of(isa())) {
      for (const gemm8_context& caches : {context, with_tiny_caches(context)}) {
        const gemm8_context demand = with_family(caches, family);
        if (!product.suits(shape, demand)) continue;
        ++runs;
        ASSERT_TRUE(product.check(shape, demand)) << family;
      }
    }
  }
  EXPECT_GT(runs, 0);
}

// One column is too rare a draw above, and these families take its rows a strip at a time.
TEST_P(Families, AreExactOnALongColumn) {
  const Shape largest{300, 1, 200};
  int plain_runs = 0;
  Random random;
  for (const Variant& variant : variants()) {
    Product product(variant, largest);
    for (int64_t k = 64; k <= largest.k; k += random.between(1, effort.pick(200, 20, 1))) {
      for (const std::string family : {"column_dots", "vector_dots"}) {
        const gemm8_context demand = with_family(context, family.c_str());
        const Shape shape{random.between(1, largest.m), 1, k};
        if (!product.suits(shape, demand)) continue;
        if (family == "vector_dots") ++plain_runs;
        ASSERT_TRUE(product.check(shape, demand, k % 2 == 0 ? Guard::before : Guard::after))
            << family;
      }
    }
  }
  EXPECT_EQ(plain_runs > 0, isa() != GEMM8_ISA_PORTABLE);
}

}  // namespace
}  // namespace gemm8::test
