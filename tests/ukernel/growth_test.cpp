// A packed B that grows, shrinks and is overwritten, beside a plain copy for the oracle.
#include <algorithm>
#include <span>

#include "tests/support/effort.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/ukernel/blocked.hpp"

namespace gemm8::test {
namespace {

constexpr int64_t kM = 30, kN = 83, kK = 330;

class Mirrored {
 public:
  // Both zero points are set, so every sum of a column counts.
  Mirrored(Signs signs, const gemm8_context& context)
      : a_(random.bytes<uint8_t>(kM * kK)),
        b_zero_points_(random.bytes<int8_t>(kN)),
        desc_(describe(signs)),
        blocked_(desc_, context) {}

  // New values, from a piece that lies by rows, by columns or scattered.
  void write(int64_t first, int64_t depth, int64_t column, int64_t columns) {
    const int layout = random.between(0, 4);
    const int64_t spread = layout == 4 ? 2 : 1, size = depth * columns * spread;
    auto* bytes = piece_.place<uint8_t>(size, layout % 2 == 0 ? Guard::after : Guard::before);
    std::ranges::copy(random.bytes<uint8_t>(size), bytes);
    const gemm8_matrix piece = layout < 2
                                   ? gemm8_matrix{bytes, desc_.b.type, 1, depth}
                                   : gemm8_matrix{bytes, desc_.b.type, columns * spread, spread};
    for (int64_t i = 0; i < depth; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        b_[(first + i) * kN + column + j] = bytes[i * piece.row_stride + j * piece.col_stride];
      }
    }
    blocked_.kernel().pack_b({0, 0, column, columns, first, depth}, piece, blocked_.packed_b());
  }

  testing::AssertionResult multiplies_right(int64_t k, int64_t n) {
    desc_.m = random.between(0, 3) == 0 ? kM : random.between(1, 3);
    desc_.n = n;
    desc_.k = k;
    std::ranges::fill(c_, 0x55555555);
    blocked_.multiply(desc_);
    return oracle_accepts(desc_) << " with k " << k << " and n " << n;
  }

  Random random;

 private:
  gemm8_matmul_desc describe(Signs signs) {
    Matmul matmul(kM, kN, kK, {a_.data(), signs.a, kK}, {b_.data(), signs.b, kN},
                  row_major(c_.data()));
    matmul.a_zero_point = scalar(&a_zero_point_);
    matmul.b_zero_point = per_column(b_zero_points_.data());
    return matmul.c_desc();
  }

  std::vector<uint8_t> a_, b_ = std::vector<uint8_t>(kK * kN);
  std::vector<int32_t> c_ = std::vector<int32_t>(kM * kN);
  int32_t a_zero_point_ = 7;
  std::vector<int8_t> b_zero_points_;
  gemm8_matmul_desc desc_;
  Blocked blocked_;
  GuardedMemory piece_{2 * kK * kN};
};

class Growth : public IsaTest {
 protected:
  static std::span<const Signs> signs() { return std::span(kAllSigns).first(effort.pick(1, 4, 4)); }
};
GEMM8_FOR_EACH_ISA(Growth);

TEST_P(Growth, ByOneColumnAtATime) {
  for (const Signs each : signs()) {
    Mirrored b(each, context);
    for (int64_t n = 1; n <= effort.pick<int64_t>(18, kN, kN); ++n) {
      b.write(0, 70, n - 1, 1);
      ASSERT_TRUE(b.multiplies_right(70, n));
    }
  }
}

TEST_P(Growth, ByOneRowAtATime) {
  for (const Signs each : signs()) {
    Mirrored b(each, context);
    for (int64_t k = 1; k <= effort.pick<int64_t>(9, 135, kK); ++k) {
      b.write(k - 1, 1, 0, kN);
      ASSERT_TRUE(b.multiplies_right(k, kN));
    }
  }
}

// Columns end at different depths, and products end before they do.
TEST_P(Growth, AnyPiecesInAnyOrder) {
  for (const Signs each : signs()) {
    Mirrored b(each, context);
    const auto between = [&](int64_t least, int64_t most) {
      return int64_t{b.random.between(static_cast<int>(least), static_cast<int>(most))};
    };
    std::vector<int64_t> depths(kN, kK);
    b.write(0, kK, 0, kN);
    for (int round = 0; round < effort.pick(8, 150, 3000); ++round) {
      const int64_t column = round % 3 == 0 ? 0 : between(0, kN - 1);
      const std::span written(&depths[column], round % 3 == 0 ? kN : between(1, kN - column));
      const int64_t reached = std::ranges::min(written);
      const int64_t first = round % 2 == 0 ? reached : between(0, reached);
      const int64_t depth =
          between(first == 0 ? 1 : 0, std::min<int64_t>(kK - first, round % 5 < 2 ? 9 : kK));
      b.write(first, depth, column, std::ssize(written));
      std::ranges::fill(written, first + depth);
      const int64_t n = between(1, kN), k = std::ranges::min(std::span(depths).first(n));
      ASSERT_TRUE(b.multiplies_right(round % 4 == 0 ? between(1, k) : k, n)) << ", round " << round;
    }
  }
}

TEST_P(Growth, WhatOneIsaPacksServesAnother) {
  Random random;
  const auto a = random.bytes<int8_t>(3 * kK), b = random.bytes<int8_t>(kK * kN);
  std::vector<int32_t> c(3 * kN);
  const Matmul matmul(3, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data()));
  Blocked blocked(matmul, context);
  const Matmul other(1, kN, kK, {nullptr, GEMM8_U8}, matmul.b, {nullptr, GEMM8_F16});
  example::Kernel(other, context_for(GEMM8_ISA_PORTABLE))
      .pack_b({.columns = kN, .depth = kK}, matmul.b, blocked.packed_b());
  blocked.multiply(matmul);
  EXPECT_TRUE(oracle_accepts(matmul.c_desc()));
}

}  // namespace
}  // namespace gemm8::test
