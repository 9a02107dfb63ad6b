// Every shape up to two register tiles, and every edge of a cache block or of a family.
#include <algorithm>
#include <set>
#include <string>

#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

constexpr Guard kGuards[] = {Guard::after, Guard::before};
constexpr int64_t Shape::*kDimensions[] = {&Shape::m, &Shape::n, &Shape::k};

// Past two of the largest tiles in each dimension, and past the m where the dot step changes.
Shape past_two_tiles(gemm8_isa isa) {
  if (isa == GEMM8_ISA_AMX) return {66, 66, 130};
  if (isa == GEMM8_ISA_AVX2) return {26, 130, 66};
  if (isa == GEMM8_ISA_PORTABLE) return {10, 34, 18};
  return {14, 130, 34};
}

class Shapes : public IsaTest {
 protected:
  // Checks the shapes of the cube whose (m + n + k) % stride is `phase`. While the stride is at
  // most the length of one dimension, that is every pair of sizes in the other two.
  void check_cube(const Variant& variant, int stride, int phase) {
    const Shape largest = past_two_tiles(isa());
    Product product(variant, largest);
    for (int64_t k = 0; k <= largest.k; ++k) {
      for (int64_t n = 0; n <= largest.n; ++n) {
        for (const Guard guard : kGuards) {
          for (int64_t m = (n + k + phase) % stride; m <= largest.m; m += stride) {
            ASSERT_TRUE(product.check({m, n, k}, context, guard));
          }
        }
      }
    }
  }

  // Checks the sizes from `first` to `last` in one dimension, with the others as in `shape`.
  static testing::AssertionResult check_line(Product& product, Shape shape,
                                             int64_t Shape::*dimension, int64_t first, int64_t last,
                                             const gemm8_context& settings) {
    for (shape.*dimension = std::max<int64_t>(first, 0); shape.*dimension <= last;
         ++(shape.*dimension)) {
      for (const Guard guard : kGuards) {
        if (auto result = product.check(shape, settings, guard); !result) return result;
      }
    }
    return testing::AssertionSuccess();
  }
};
GEMM8_FOR_EACH_ISA(Shapes);

TEST_P(Shapes, EveryShapeUpToTwoTiles) {
  const int least = isa() == GEMM8_ISA_AMX ? 127 : 31;
  check_cube({}, effort.is_least() ? least : 1, 0);
}

// Each m with each n, each n with each k, and so on, is too many for every variant in an emulator.
// There, each size of each dimension meets a few of the others.
TEST_P(Shapes, EverySizeInEveryVariant) {
  const Shape largest = past_two_tiles(isa());
  int phase = 0;
  for (const Variant& variant : assorted_variants()) {
    if (!effort.emulated) {
      ASSERT_NO_FATAL_FAILURE(check_cube(variant, effort.full ? 1 : 31, phase++));
      continue;
    }
    Product product(variant, largest);
    const Shape odd{largest.m / 2 + 2, largest.n / 2 + 2, largest.k / 2 + 2};
    ASSERT_TRUE(check_line(product, odd, &Shape::m, 0, largest.m, context));
    ASSERT_TRUE(check_line(product, odd, &Shape::n, 0, largest.n, context));
    ASSERT_TRUE(check_line(product, {1, 0, odd.k}, &Shape::n, 0, largest.n, context));
    Product narrow(variant, {odd.m, 17, largest.k});
    ASSERT_TRUE(check_line(narrow, {odd.m, 17, 0}, &Shape::k, 0, largest.k, context));
  }
}

// The blocks of a shape that is long in one dimension, so that it must be cut there.
int64_t block_size(Shape shape, int64_t Shape::*dimension, const gemm8_context& context) {
  shape.*dimension = 512;
  for (; shape.*dimension <= 32768; shape.*dimension *= 2) {
    EXPECT_TRUE(Product({}, shape).check(shape, context));
    const gemm8_call_info call = last_call();
    const Shape block{call.block_m, call.block_n, call.block_k};
    if (block.*dimension < shape.*dimension) return block.*dimension;
  }
  return 0;
}

TEST_P(Shapes, AroundTheEdgesOfCacheBlocks) {
  std::vector<gemm8_context> contexts = {with_tiny_caches(context)};
  if (!effort.emulated && isa() != GEMM8_ISA_PORTABLE) contexts.push_back(context);
  const std::vector<Variant> variants = assorted_variants();
  const int reach = effort.pick(1, 4, 65);
  int edges = 0;
  for (const gemm8_context& caches : contexts) {
    for (const auto dimension : kDimensions) {
      // A packed B has blocks of columns only where K has blocks.
      const Shape small{25, 51, dimension == &Shape::n ? 134 : 70};
      const int64_t block = block_size(small, dimension, caches);
      if (block == 0) continue;
      ++edges;
      Shape largest = small;
      largest.*dimension = 2 * block + reach;
      for (size_t index = 0; index < variants.size(); index += effort.pick(3, 1, 1)) {
        Product product(variants[index], largest);
        for (const int64_t edge : {block, 2 * block}) {
          ASSERT_TRUE(check_line(product, small, dimension, edge - reach, edge + reach, caches));
        }
      }
    }
  }
  if (isa() != GEMM8_ISA_PORTABLE) {
    EXPECT_GE(edges, 3) << "tiny caches must cut m, n and k";
  }
}

TEST_P(Shapes, SeveralBlocksInEveryDimensionAtOnce) {
  const Shape shape = effort.emulated ? Shape{70, 133, 333} : Shape{151, 203, 555};
  for (const Variant& variant : assorted_variants()) {
    Product product(variant, shape);
    for (const int threads : {1, 3}) {
      ASSERT_TRUE(product.check(shape, with_tiny_caches(context_for(isa(), threads))));
    }
  }
}

// Every variant on every family, with rows, columns and depth left over.
TEST_P(Shapes, LeftoversOfEachFamily) {
  for (const FamilyCase& family : family_cases(context)) {
    const auto [m, n, k] = family.shape;
    const int step = effort.pick(16, 16, 3);
    for (const Variant& variant : assorted_variants()) {
      Product product(variant, {m + 17, n + 34, k + 17});
      for (int extra = 1; extra <= 17; extra += step) {
        ASSERT_TRUE(product.check({m + extra, n + 2 * extra, k + extra}, family.context));
      }
      if (effort.is_least() && variant.c_by_columns) break;
    }
  }
}

TEST_P(Shapes, EveryRowCountAcrossTheChangeOfDotStep) {
  const Shape largest{effort.is_least() ? 26 : 70, 130, 200};
  std::set<std::string> seen;
  for (const Signs signs : kAllSigns) {
    Product product({.signs = signs, .zero_points = true}, largest);
    for (const int64_t n : {int64_t{19}, largest.n}) {
      for (int64_t m = 1; m <= largest.m; ++m) {
        ASSERT_TRUE(product.check({m, n, largest.k}, context));
        seen.insert(last_call().method);
      }
    }
  }
  for (const FamilyCase& family : family_cases(context)) {
    EXPECT_TRUE(seen.contains(family.name)) << family.name;
  }
}

TEST_P(Shapes, EveryShapeOfAPlainBUnderOneOrTwoRows) {
  if (isa() == GEMM8_ISA_PORTABLE) GTEST_SKIP() << "it packs every B";
  const int64_t step = effort.is_least() ? 37 : 1;
  for (int index = 0; index < 8; ++index) {
    const Variant variant{.signs = kAllSigns[index % 4],
                          .packed = false,
                          .b_by_columns = index >= 4,
                          .zero_points = index % 3 != 0,
                          .padding = index % 2};
    Product small(variant, {2, 66, 34});
    for (int64_t k = 1; k <= 34; ++k) {
      for (int64_t n = k % step + 1; n <= 66; n += step) {
        ASSERT_TRUE(check_line(small, {0, n, k}, &Shape::m, 1, 2, context));
      }
    }
    const Shape large{2, 275, 531};
    ASSERT_TRUE(Product(variant, large).check(large, with_tiny_caches(context)));
    EXPECT_LT(last_call().block_n, large.n);
  }
}

// The elementwise pass has the tails of a product's epilogue, and loads of each type besides.
TEST_P(Shapes, EveryElementwiseShapeAndTypePair) {
  const int64_t largest_n = effort.is_least() ? 66 : 130;
  for (const gemm8_type from : kAllTypes) {
    for (const gemm8_type to : kAllTypes) {
      for (const int layouts : {0, 1, 2, 3}) {
        if (effort.is_least() && layouts != (from + to) % 4) continue;
        Grid input(from, 18, largest_n, (layouts & 1) != 0, layouts);
        Grid output(to, 18, largest_n, (layouts & 2) != 0, 3 - layouts);
        Random random;
        input.fill(random, from == GEMM8_U8 ? 0 : -128, 127);
        for (int64_t i = 0; i < 18; ++i) {
          for (int64_t j = 0; j < largest_n; ++j) output.set(i, j, input.get(i, j));
        }
        const int64_t stride = effort.pick(17, 5, 1);
        for (int64_t n = 0; n <= largest_n; ++n) {
          for (int64_t m = n % stride; m <= 18; m += stride) {
            for (const Guard guard : kGuards) {
              Elementwise(m, n, input.input({m, n, guard}), output.output({m, n, guard}))
                  .run(context);
              ASSERT_TRUE(output.output_matches())
                  << m << " x " << n << ", " << name_of(from) << " to " << name_of(to)
                  << ", layouts " << layouts;
            }
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace gemm8::test
