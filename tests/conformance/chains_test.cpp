// The AVX2 family whose steps depend on the values: data on both sides of each of its limits.
#include <array>
#include <vector>

#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"

namespace gemm8::test {
namespace {

class Chains : public IsaTest {
 protected:
  const gemm8_context chains = with_family(context, "chains");
};
INSTANTIATE_TEST_SUITE_P(, Chains, testing::Values(GEMM8_ISA_AVX2), IsaTest::name);

// What one word of a chain adds up: the first or the second pair of each of four quads.
using Word = std::array<int, 8>;

// `count` values of one size, side by side or one to a pair. The rest are 0.
Word word_of(int size, int count, bool shares_pairs) {
  Word word{};
  for (int i = 0; i < count; ++i) word[shares_pairs ? i : i * 2 % 8 + i / 4] = size;
  return word;
}

// Every size, in each of those arrangements, with the sign that `sign` gives.
std::vector<Word> all_words(int sign, int step) {
  std::vector<Word> words;
  for (const bool shares_pairs : {true, false}) {
    for (const int count : {1, 2, 4, 8}) {
      for (int size = 127; size > 0; size -= step) {
        words.push_back(word_of(size == 127 && sign < 0 ? -128 : sign * size, count, shares_pairs));
      }
    }
  }
  return words;
}

uint8_t byte_of(int value, gemm8_type type) {
  return std::min(value, 127) + (type == GEMM8_U8 ? 128 : 0);
}

// A sum is largest where A's values line up with the weights. Each row has one such chain, and is
// level otherwise, so the block is narrow. Each panel has one word, as it is judged whole.
TEST_P(Chains, AreExactWhereValuesLineUpWithWeightsOfEverySize) {
  constexpr int64_t kDepth = 256, kPanel = 16, kChain = 16;
  const int step = effort.pick(43, 4, 1);
  const std::vector<Word> rows = all_words(1, effort.pick(43, 1, 1));
  for (const Signs signs : kAllSigns) {
    const std::vector<Word> panels = all_words(signs.a == signs.b ? 1 : -1, step);
    const int64_t m = std::ssize(rows), n = kPanel * std::ssize(panels);
    std::vector<uint8_t> a(m * kDepth, byte_of(0, signs.a)), b(kDepth * n);
    for (int64_t at = 0; at < kDepth; ++at) {
      const int64_t place = at % kChain / 4 * 2 + at % 2;
      // The second word mirrors the first. In A that keeps the mean at 0, and in B it keeps two
      // overflows from cancelling.
      const int sign = at % 4 < 2 ? 1 : -1;
      for (int64_t i = at / kChain; i < m; i += kDepth / kChain) {
        a[i * kDepth + at] = byte_of(sign * rows[i][place], signs.a);
      }
      for (int64_t j = 0; j < n; ++j)
        b[at * n + j] = byte_of(sign * panels[j / kPanel][place], signs.b);
    }
    std::vector<int32_t> c(m * n);
    const Matmul matmul(m, n, kDepth, {a.data(), signs.a, kDepth, 1}, {b.data(), signs.b, n, 1},
                        row_major(c.data()));
    matmul.run(chains);
    ASSERT_TRUE(oracle_accepts(matmul.c_desc())) << name_of(signs.a) << " x " << name_of(signs.b);
  }
}

TEST_P(Chains, AreExactOnNarrowDataWithOutliers) {
  const Shape largest{effort.pick<int64_t>(20, 200, 400), 83, 400};
  Random random;
  for (Variant variant : assorted_variants()) {
    variant.fill = Fill::narrow;
    Product product(variant, largest);
    for (int64_t k = 128; k <= largest.k; k += random.between(1, effort.pick(400, 40, 1))) {
      const Shape shape{random.between(1, largest.m), random.between(1, largest.n), k};
      ASSERT_TRUE(product.check(shape, k % 3 == 0 ? with_tiny_caches(chains) : chains,
                                k % 2 == 0 ? Guard::before : Guard::after));
    }
  }
}

}  // namespace
}  // namespace gemm8::test
