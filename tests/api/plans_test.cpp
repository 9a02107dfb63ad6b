// Prepared plans, and the size of the workspace.
#include <algorithm>
#include <vector>

#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

class Plans : public IsaTest {
 protected:
  static constexpr int64_t kMostRows = 70;
  static constexpr int64_t kN = 83;
  static constexpr int64_t kK = 131;

  // Its m, A and C are left for a run to give.
  Matmul layer(gemm8_type a_type, bool is_packed) const {
    Matmul matmul(0, kN, kK, {nullptr, a_type}, {}, {nullptr, GEMM8_F32});
    if (is_packed) {
      matmul.packed_b = packed.get();
    } else {
      matmul.b = row_major(b.data());
    }
    if (a_type == GEMM8_F32) matmul.a_quantization = asymmetric(GEMM8_PER_ROW);
    matmul.b_scale = per_column(scales.data());
    matmul.post_ops = {swish(), clip(-0.25F, 3)};
    return matmul;
  }

  // The oracle reads no packed weights, so it is told what they were made from.
  static testing::AssertionResult is_right(Matmul matmul, const gemm8_matrix& weights) {
    matmul.packed_b = nullptr;
    matmul.b = weights;
    return oracle_accepts(matmul.c_desc());
  }

  // The oracle allows an activation some error, so the portable kernel fixes the last bits.
  std::vector<float> without_plan(const Matmul& matmul, int64_t m) const {
    return without_plan(matmul, m, row_major(b.data()));
  }
  std::vector<float> without_plan(Matmul matmul, int64_t m, const gemm8_matrix& weights) const {
    std::vector<float> c(m * kN);
    matmul.m = m;
    matmul.a.data = a.data();
    matmul.c.data = c.data();
    matmul.run(context_for(GEMM8_ISA_PORTABLE));
    EXPECT_TRUE(is_right(matmul, weights));
    return c;
  }

  Random random;
  std::vector<float> a = random.reals(kMostRows * kK, -100, 100);  // also read as bytes
  std::vector<int8_t> b = random.bytes<int8_t>(kK * kN);
  std::vector<float> scales = random.reals(kN, 1e-5F, 3e-5F);
  Packed packed = Packed::pack(kK, kN, row_major(b.data()));
};
GEMM8_FOR_EACH_ISA(Plans);

TEST_P(Plans, RunAnyRowCountInTheirWorkspaceAndGenerateNothing) {
  const GuardedMemory memory(size_t{1} << 26);
  context.num_threads = 3;
  for (const gemm8_type a_type : {GEMM8_U8, GEMM8_S8, GEMM8_F32}) {
    const Matmul matmul = layer(a_type, a_type != GEMM8_S8);
    const std::vector<float> expected = without_plan(matmul, kMostRows);
    const Plan plan(matmul, context);
    const int64_t kernels = host_info().generated_kernels;
    gemm8_context run = context;
    for (int64_t m = 0; m <= kMostRows; m += effort.is_least() && m > 8 ? 7 : 1) {
      run.workspace_size = plan.workspace_size(m);
      run.workspace = memory.place(run.workspace_size);
      ASSERT_LE(run.workspace_size, plan.workspace_size(m + 1));
      std::vector<float> c(m * kN);
      plan.run(m, a.data(), c.data(), run);
      ASSERT_TRUE(std::equal(c.begin(), c.end(), expected.begin())) << "m " << m;
      ASSERT_EQ(last_call().isa, isa());
    }
    EXPECT_EQ(host_info().generated_kernels, kernels);
  }
}

TEST_P(Plans, TakeAnyMOfTheirDescriptorAsAHint) {
  Matmul matmul = layer(GEMM8_U8, true);
  const std::vector<float> expected = without_plan(matmul, kMostRows);
  for (const int64_t hint : {INT64_MIN, int64_t{17}, int64_t{40}, int64_t{INT32_MAX}, INT64_MAX}) {
    matmul.m = hint;
    const Plan plan(matmul, context);
    for (const int64_t m : {16, 17, 39, 40, 41}) {
      std::vector<float> c(expected.size(), 7);
      std::vector<float> wanted = c;
      std::copy_n(expected.begin(), m * kN, wanted.begin());
      plan.run(m, a.data(), c.data());
      EXPECT_EQ(c, wanted) << m << " rows with a hint of " << hint;
    }
  }
}

TEST_P(Plans, ByColumnsRunFromNoRowsToTheirLeadingDimension) {
  for (const int64_t ld : {1, 2, 19}) {
    std::vector<float> c(ld * kN), expected(ld * kN);
    Matmul matmul = layer(GEMM8_U8, true);
    matmul.a = {a.data(), GEMM8_U8, 1, ld};
    matmul.c = col_major(expected.data(), ld);
    const Plan plan(matmul, context);
    for (const int64_t m : {int64_t{0}, int64_t{1}, ld}) {
      matmul.m = m;
      matmul.run(context_for(GEMM8_ISA_PORTABLE));
      EXPECT_TRUE(is_right(matmul, row_major(b.data())));
      EXPECT_OK(gemm8_plan_run(plan.get(), m, a.data(), c.data(), nullptr));
      EXPECT_EQ(c, expected) << "m " << m << ", ld " << ld;
    }
    EXPECT_REFUSED(gemm8_plan_run(plan.get(), ld + 1, a.data(), c.data(), nullptr), "stride");
  }
}

TEST_P(Plans, ThatSuitOnlyOneRowLeaveTheLatestErrorAlone) {
  Matmul matmul = layer(GEMM8_U8, true);
  matmul.a.row_stride = 1;
  ASSERT_EQ(gemm8_matmul(nullptr, nullptr), GEMM8_INVALID_ARGUMENT);
  const Plan plan(matmul, context);
  EXPECT_STREQ(gemm8_last_error(), "desc is NULL");
}

TEST_P(Plans, ReadTheirOperandsAtEachRun) {
  Matmul matmul = layer(GEMM8_U8, true);
  const Plan plan(matmul, context);
  std::reverse(scales.begin(), scales.end());
  std::vector<float> c(9 * kN);
  plan.run(9, a.data(), c.data());
  EXPECT_EQ(c, without_plan(matmul, 9));
}

TEST_P(Plans, RunADescriptorWithOtherPointersAndValues) {
  Matmul matmul = layer(GEMM8_U8, true);
  const Plan plan(matmul, context);
  const int64_t kernels = host_info().generated_kernels;
  const Packed other_weights = Packed::pack(kK, kN, col_major(b.data(), kK));
  const std::vector<float> other_scales = random.reals(kN, 1e-5F, 3e-5F);
  std::vector<float> c(33 * kN);
  matmul.m = 33;
  matmul.a.data = a.data();
  matmul.c.data = c.data();
  matmul.packed_b = other_weights.get();
  matmul.b_scale = per_column(other_scales.data());
  matmul.post_ops = {swish(2), clip(0, 1)};
  plan.run(matmul);
  EXPECT_EQ(host_info().generated_kernels, kernels);
  EXPECT_EQ(c, without_plan(matmul, 33, col_major(b.data(), kK)));
}

// Contiguous columns would want a kernel that this plan lacks.
TEST_P(Plans, RefuseADescriptorWithAnotherLayoutOfB) {
  std::vector<int32_t> c(8);
  Matmul matmul(1, 8, 4, {a.data(), GEMM8_U8}, {b.data(), GEMM8_S8, 2, 8}, row_major(c.data()));
  const Plan plan(matmul, context);
  EXPECT_OK(gemm8_plan_run_desc(plan.get(), &matmul, nullptr));
  matmul.b.row_stride = 1;
  EXPECT_REFUSED(gemm8_plan_run_desc(plan.get(), &matmul, nullptr), "layout");
}

// The values decide between 32 bits and the wide path, so a plan must be ready for both.
TEST_P(Plans, StayExactWhenAZeroPointGrowsAfterCreation) {
  int32_t zero_point = 0;
  Matmul matmul = layer(GEMM8_U8, true);
  matmul.a_zero_point = scalar(&zero_point);
  matmul.post_ops.clear();
  const Plan plan(matmul, context);
  const int64_t kernels = host_info().generated_kernels;
  std::vector<std::byte> workspace(plan.workspace_size(9) + 1);
  context.workspace = workspace.data();
  context.workspace_size = workspace.size() - 1;
  zero_point = INT32_MIN;
  std::vector<float> c(9 * kN);
  plan.run(9, a.data(), c.data(), context);
  EXPECT_STREQ(last_call().method, "wide");
  EXPECT_EQ(host_info().generated_kernels, kernels);
  EXPECT_EQ(c, without_plan(matmul, 9));
}

TEST_P(Plans, AWorkspaceThatIsTooSmallIsRefused) {
  Matmul matmul = layer(GEMM8_F32, false);
  std::vector<float> c(kMostRows * kN, 7);
  matmul.m = kMostRows;
  matmul.a.data = a.data();
  matmul.c.data = c.data();
  std::vector<std::byte> workspace(matmul.workspace_size(context) / 2);
  ASSERT_FALSE(workspace.empty());
  context.workspace = workspace.data();
  context.workspace_size = workspace.size();
  const gemm8_matmul_desc desc = matmul.c_desc();
  EXPECT_REFUSED(gemm8_matmul(&desc, &context), "workspace");
  EXPECT_EQ(c, std::vector<float>(c.size(), 7));
}

TEST_P(Plans, ScratchStopsGrowingWithTheMatrices) {
  for (const gemm8_type a_type : {GEMM8_U8, GEMM8_S8, GEMM8_F32}) {
    for (const bool by_columns : {false, true}) {
      const auto scratch = [&](int64_t m, int64_t n, int64_t k) {
        const auto stride = [&](int64_t rows) { return by_columns ? rows : 0; };
        Matmul matmul(m, n, k, {nullptr, a_type, by_columns, stride(m)},
                      {nullptr, GEMM8_S8, by_columns, stride(k)},
                      {nullptr, GEMM8_BF16, by_columns, stride(m)});
        if (a_type == GEMM8_F32) matmul.a_quantization = symmetric(GEMM8_PER_ROW);
        return matmul.workspace_size(context);
      };
      // Each dimension is 1 or long. Blocks are evened out, so their sizes wobble a little.
      for (int is_long = 1; is_long < 8; ++is_long) {
        const auto at_length = [&](int64_t length) {
          const auto size = [&](int bit) { return (is_long & bit) != 0 ? length : 1; };
          return scratch(size(1), size(2), size(4));
        };
        const size_t bytes = at_length(200000);
        EXPECT_LE(at_length(50000000), bytes + bytes / 10) << "long dimensions " << is_long;
      }
    }
  }
}

}  // namespace
}  // namespace gemm8::test
