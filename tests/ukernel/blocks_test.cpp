// However a product is cut into blocks, it has the bytes of gemm8_matmul.
#include <algorithm>

#include <cmath>
#include <cstring>
#include <optional>
#include <thread>

#include "tests/grouped/weights.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"
#include "tests/ukernel/blocked.hpp"

namespace gemm8::test {
namespace {

using example::Buffer;
using example::Kernel;
using example::Worker;

class Blocks : public IsaTest {
 protected:
  // The kernel is made for the first shape, and for blocks of at most `most_rows`.
  void check(const Variant& variant, const std::vector<Shape>& shapes, int64_t most_rows) {
    Product product(variant, shapes.front());
    std::optional<Blocked> blocked;
    const auto run = [&](const gemm8_matmul_desc& desc) {
      gemm8_matmul_desc largest = desc;
      largest.m = most_rows;
      if (!blocked) blocked.emplace(largest, context);
      blocked->run(desc);
    };
    for (const Shape& shape : shapes) {
      ASSERT_TRUE(
          product.check(shape, run, random.between(0, 1) == 0 ? Guard::after : Guard::before));
    }
  }

  // C is dense floats, which both runs find as they are now.
  void expect_bytes_of_matmul(const Matmul& matmul, int64_t most_rows) {
    gemm8_matmul_desc desc = matmul.c_desc();
    const std::span c(static_cast<float*>(desc.c.data), desc.m * desc.n);
    const std::vector<float> before(c.begin(), c.end());
    matmul.run(context);
    const std::vector<float> expected(c.begin(), c.end());
    desc.m = most_rows;
    Blocked blocked(desc, context);
    for (int round = 0; round < effort.pick(1, 4, 20); ++round) {
      std::ranges::copy(before, c.begin());
      blocked.run(matmul.c_desc());
      ASSERT_EQ(std::memcmp(c.data(), expected.data(), c.size_bytes()), 0);
    }
  }

  Random random;
};
GEMM8_FOR_EACH_ISA(Blocks);

TEST_P(Blocks, EveryTypeAndLayoutInRandomCuts) {
  const std::vector<Variant> variants = assorted_variants();
  for (size_t index = 0; index < variants.size(); index += effort.pick(6, 1, 1)) {
    std::vector<Shape> shapes{{110, 150, 300}};
    for (const int64_t k : {1, 3, 64, 67, 130, 257}) {
      for (int count = 0; count < effort.pick(1, 6, 60); ++count) {
        shapes.push_back({random.between(1, 110), random.between(1, 150), k});
      }
    }
    check(variants[index], shapes, index % 2 == 0 ? 110 : 37);
  }
}

TEST_P(Blocks, EveryTailOfRowsAndColumns) {
  std::vector<Shape> shapes{{135, 130, 70}};
  for (int64_t n = 1; n <= 130; n += effort.pick(23, 1, 1)) {
    for (int64_t m = 1 + n % 5; m <= 135; m += effort.pick(29, m < 40 ? 1 : 5, 1)) {
      shapes.push_back({m, n, 70});
    }
  }
  check({.packed = false, .zero_points = true, .fused_to = GEMM8_BF16}, shapes, 135);
}

TEST_P(Blocks, EveryDepthWithExtremeValues) {
  std::vector<Shape> shapes{{30, 33, 200}};
  for (int64_t k = 1; k < 200; k += effort.pick(47, 1, 1)) shapes.push_back({30, 33, k});
  for (const Signs signs : kAllSigns) {
    check({.signs = signs, .packed = false, .fill = Fill::extremes}, shapes, 30);
  }
}

// AVX2 lays out such rows in another way, and decides that for each block.
TEST_P(Blocks, ValuesThatLieCloseTogether) {
  constexpr int64_t kM = 70, kN = 100;
  for (const int64_t k : {128, 333}) {
    std::vector<float> a = random.reals(kM * k, -1, 1), c(kM * kN);
    for (int64_t i = 0; i < kM - 20; ++i) a[i * k + random.between(0, 127)] = 6;
    auto b = random.bytes<int8_t>(k * kN);
    for (int64_t i = 0; i < k * kN / 2; ++i) b[i] = static_cast<int8_t>(b[i] / 4);
    Matmul matmul(kM, kN, k, row_major(a.data()), row_major(b.data()), row_major(c.data()));
    matmul.a_quantization = asymmetric(GEMM8_PER_ROW);
    for (const int64_t most_rows : {kM, kM / 2}) expect_bytes_of_matmul(matmul, most_rows);
    EXPECT_TRUE(oracle_accepts(matmul.c_desc()));
  }
}

TEST_P(Blocks, ColumnsBeyondWhatScratchCanStage) {
  context = with_tiny_caches(context);
  check({.c_by_columns = true, .zero_points = true, .fused_to = GEMM8_F32},
        {{9, 700, 130}, {9, 700, 130}, {5, 517, 130}}, 9);
}

// A kernel for so large a B has narrower tiles for one row, which must serve any smaller B too.
TEST_P(Blocks, OneRowOverLargeWeights) {
  if (effort.is_least()) GTEST_SKIP() << "too slow under emulation";
  std::vector<Shape> shapes{{1, 17003, 517}};
  for (int64_t n = 1; n <= 130; ++n) shapes.push_back({1, n, 517});
  check({.zero_points = true, .fused_to = GEMM8_F32}, shapes, 1);
}

TEST_P(Blocks, FloatsInEveryQuantization) {
  constexpr int64_t kM = 45, kN = 70;
  const float scale = 0.02F;
  const int32_t zero_point = 100;
  for (const int64_t k : {137, 192}) {
    std::vector<float> a = random.reals(kM * k, -2, 3), c(kM * kN);
    a[k + 1] = NAN;
    const auto b = random.bytes<int8_t>(k * kN);
    for (int way = 0; way < effort.pick(2, 6, 6); ++way) {
      SCOPED_TRACE(way);
      Matmul matmul(kM, kN, k, way % 2 == 0 ? row_major(a.data()) : col_major(a.data(), kM),
                    row_major(b.data()), row_major(c.data()));
      const gemm8_form form = way < 2 ? GEMM8_PER_ROW : GEMM8_SCALAR;
      if (way < 4) matmul.a_quantization = way % 2 == 0 ? symmetric(form) : asymmetric(form);
      if (way == 4) matmul.a_quantization.narrow = 1;
      if (way >= 4) matmul.a_scale = scalar(&scale);
      if (way == 5) matmul.a_zero_point = scalar(&zero_point);
      matmul.propagate_nan = way % 3 == 1 ? 1 : 0;
      matmul.post_ops = {gelu_tanh()};
      expect_bytes_of_matmul(matmul, 29);
    }
  }
}

TEST_P(Blocks, EpiloguesThatReadTheOldC) {
  const auto a = random.bytes<uint8_t>(33 * 200), b = random.bytes<uint8_t>(200 * 50);
  std::vector<float> c = random.reals(33 * 50, -1e6, 1e6);
  Matmul matmul(33, 50, 200, row_major(a.data()), row_major(b.data()), row_major(c.data()));
  matmul.post_ops = {sum(0.5F)};
  expect_bytes_of_matmul(matmul, 33);

  matmul.post_ops.clear();
  matmul.c.type = GEMM8_S32;
  matmul.epilogue.accumulate = 1;
  for (float& value : c) store(&value, GEMM8_S32, random.between(-99999, 99999));
  expect_bytes_of_matmul(matmul, 33);
}

TEST_P(Blocks, GroupedWeightsOfEveryFormat) {
  int index = 0;
  for (const Weights& b : weights_of_each_format(531, 83, random)) {
    if (++index % effort.pick(9, 1, 1) != 0) continue;
    SCOPED_TRACE(b.name);
    const int64_t m = 9, k = b.reference.k;
    const std::vector<float> floats = random.reals(m * k, -3, 3);
    const auto bytes = random.bytes<int8_t>(m * k);
    std::vector<float> c(m * 83);
    const gemm8_matrix a =
        index % 3 == 0 ? gemm8_matrix(row_major(bytes.data())) : row_major(floats.data());
    expect_bytes_of_matmul(Matmul(m, a, b.packed, row_major(c.data())), index % 4 == 0 ? m : 2);
  }
}

TEST_P(Blocks, GroupedWeightsWithReorderedRows) {
  constexpr int64_t kM = 70, kN = 40, kK = 192;
  std::vector<int32_t> groups(kK);
  for (int32_t i = 0; i < kK; ++i) groups[i] = i % 6;
  const std::vector<float> a = random.reals(kM * kK, -1, 1), b = random.reals(kK * kN, -1, 1);
  const Packed packed({.size = sizeof(gemm8_pack_desc),
                       .k = kK,
                       .n = kN,
                       .b = row_major(b.data()),
                       .quantization = {GEMM8_RANGE_SYMMETRIC},
                       .k_group = 32,
                       .bits = 4,
                       .row_groups = groups.data()});
  std::vector<float> c(kM * kN);
  expect_bytes_of_matmul(Matmul(kM, row_major(a.data()), packed, row_major(c.data())), kM);
}

TEST_P(Blocks, EachProductOfABatch) {
  constexpr int64_t kM = 9, kN = 20, kK = 130;
  const int64_t dims[] = {2, 3}, a_strides[] = {kM * kK, 0}, b_strides[] = {0, 1},
                c_strides[] = {3 * kM * kN, kM * kN}, matrix_stride = kK * kN;
  const std::vector<float> a = random.reals(2 * kM * kK, -1, 2),
                           b = random.reals(3 * kK * kN, -1, 1);
  const Packed packed({.size = sizeof(gemm8_pack_desc),
                       .k = kK,
                       .n = kN,
                       .count = 3,
                       .b = row_major(b.data(), 0, &matrix_stride),
                       .quantization = symmetric(GEMM8_PER_COLUMN)});
  std::vector<float> c(6 * kM * kN), expected(c.size());
  Matmul matmul(kM, row_major(a.data(), 0, a_strides), packed,
                row_major(expected.data(), 0, c_strides));
  matmul.a_quantization = asymmetric(GEMM8_SCALAR);
  matmul.b.batch_strides = b_strides;
  matmul.batch_rank = 2;
  matmul.batch_dims = dims;
  matmul.run(context);
  matmul.c.data = c.data();
  Blocked blocked(matmul, context);
  for (int64_t batch = 0; batch < 6; ++batch) blocked.multiply(matmul, batch);
  EXPECT_EQ(c, expected);
}

TEST_P(Blocks, WithoutACTheResultsStayInTheSums) {
  constexpr int64_t kM = 40, kN = 100, kK = 150, kRows = 35, kColumns = 77, kStride = 80;
  const auto a = random.bytes<int8_t>(kM * kK), b = random.bytes<int8_t>(kK * kN);
  const int32_t zero_point = 3;
  std::vector<int32_t> c(kM * kN);
  Matmul matmul(kM, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data()));
  matmul.b_zero_point = scalar(&zero_point);
  matmul.run(context);
  matmul.c.data = nullptr;
  const Kernel kernel(matmul, context);
  const DirtyMemory packed_a(kernel.info().packed_a_bytes), packed_b(kernel.info().packed_b_bytes),
      workspace(kernel.info().workspace_bytes), sums(kRows * kStride * sizeof(int32_t));
  kernel.pack_b({.columns = kN, .depth = kK}, matmul.b, packed_b.data());
  const Worker worker(kernel, matmul, workspace.data());
  worker.pack_a({.row = 2, .rows = kRows}, packed_a.data());
  worker.run({2, kRows, 16, kColumns, 0, 64}, packed_a.data(), packed_b.data(), sums.data());
  worker.run({2, kRows, 16, kColumns, 64, kK - 64}, packed_a.data(), packed_b.data(), sums.data());
  for (int64_t i = 0; i < kRows; ++i) {
    const std::span got(static_cast<int32_t*>(sums.data()) + i * kStride, kColumns);
    ASSERT_TRUE(std::ranges::equal(got, std::span(&c[(2 + i) * kN + 16], kColumns))) << i;
  }
}

// As for the queries, keys and values of a layer, which differ in n and in their epilogues.
TEST_P(Blocks, OnePackedAServesOtherKernelsAfterAIsGone) {
  constexpr int64_t kK = 140;
  for (const int64_t m : {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 70}) {
    if (effort.is_least() && m != 24) continue;
    std::vector<float> a = random.reals(m * kK, -1, 3), c(m * 300);
    const std::vector<float> original = a;
    std::optional<Buffer> packed_a;
    for (const int64_t n : {300, 16}) {
      const auto b = random.bytes<int8_t>(kK * n);
      Matmul matmul(m, n, kK, row_major(original.data()), row_major(b.data()), row_major(c.data()));
      matmul.a_quantization = asymmetric(GEMM8_PER_ROW);
      if (n == 16) matmul.post_ops = {relu()};
      gemm8_matmul_desc desc = matmul.c_desc();
      desc.m += n == 16 ? 5 : 0;
      const Kernel kernel(desc, context);
      desc.m = m;
      desc.a.data = packed_a ? nullptr : a.data();
      Buffer packed_b(kernel.info().packed_b_bytes), workspace(kernel.info().workspace_bytes);
      const gemm8_block all{0, m, 0, n, 0, kK};
      kernel.pack_b(all, desc.b, packed_b.data());
      const Worker worker(kernel, desc, workspace.data());
      if (!packed_a) worker.pack_a(all, packed_a.emplace(kernel.info().packed_a_bytes).data());
      std::ranges::fill(a, 0);
      worker.run(all, packed_a->data(), packed_b.data(), nullptr);
      EXPECT_TRUE(oracle_accepts(matmul.c_desc())) << m << " x " << n;
    }
  }
}

TEST_P(Blocks, ThreadsShareAKernelAndWhatIsPacked) {
  constexpr int64_t kM = 12, kShare = 48, kThreads = 3, kN = kThreads * kShare, kK = 90;
  const auto a = random.bytes<int8_t>(kM * kK), b = random.bytes<int8_t>(kK * kN);
  std::vector<int32_t> c(kM * kN);
  const Matmul matmul(kM, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data()));
  const Kernel kernel(matmul, context);
  Buffer packed_a(kernel.info().packed_a_bytes), packed_b(kernel.info().packed_b_bytes);
  std::vector workspaces(kThreads, Buffer(kernel.info().workspace_bytes));
  Worker(kernel, matmul, workspaces[0].data()).pack_a({.rows = kM}, packed_a.data());
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int64_t index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      const gemm8_block block{0, kM, index * kShare, kShare, 0, kK};
      kernel.pack_b(block, row_major(&b[block.column], kN), packed_b.data());
      Worker(kernel, matmul, workspaces[index].data())
          .run(block, packed_a.data(), packed_b.data(), nullptr);
    });
  }
  threads.clear();
  EXPECT_TRUE(oracle_accepts(matmul.c_desc()));
}

TEST_P(Blocks, TheAdviceIsValid) {
  context = with_tiny_caches(context);
  const Matmul matmul(500, 3000, 5000, {nullptr, GEMM8_U8}, {nullptr, GEMM8_S8},
                      {nullptr, GEMM8_S32});
  const gemm8_ukernel_info info = Kernel(matmul, context).info();
  EXPECT_EQ(info.isa, isa());
  EXPECT_EQ(info.step_n, 16);
  EXPECT_EQ(info.step_k, 64);
  EXPECT_EQ(info.tile_n % info.step_n, 0);
  EXPECT_EQ(info.block_m % info.tile_m, 0);
  EXPECT_EQ(info.block_n % info.tile_n, 0);
  EXPECT_EQ(info.block_k % info.step_k, 0);
  EXPECT_TRUE(info.block_m < 500 && info.block_n < 3000 && info.block_k < 5000);
}

}  // namespace
}  // namespace gemm8::test
