// An output may share memory with an input only in the forms that are meant to run in place.
#include <vector>

#include "tests/api/valid_calls.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

class Overlap : public ValidCalls {};

TEST_F(Overlap, OfCWithAnyInputIsRefused) {
  // Of the 16 elements of C, each of these covers only the last.
  const int32_t* last = &c[15];
  const auto expect_refused = [&](auto spoil) {
    gemm8_matmul_desc desc = matmul();
    spoil(desc);
    EXPECT_TRUE(refused(gemm8_matmul(&desc, nullptr), "overlap"));
  };
  expect_refused([&](auto& desc) { desc.a.data = last; });
  expect_refused([&](auto& desc) { desc.b.data = last; });
  for (const auto operand : {&gemm8_matmul_desc::a_scale, &gemm8_matmul_desc::b_scale,
                             &gemm8_matmul_desc::a_zero_point, &gemm8_matmul_desc::b_zero_point}) {
    expect_refused([&](auto& desc) { desc.*operand = scalar(last); });
  }
  for (const auto operand : {&gemm8_epilogue::offset, &gemm8_epilogue::bias,
                             &gemm8_epilogue::c_scale, &gemm8_epilogue::c_zero_point}) {
    expect_refused([&](auto& desc) { desc.epilogue.*operand = per_column(last); });
  }
  // C itself would do, but not shifted, transposed, or with another element size.
  for (const gemm8_post_op& op : {add(row_major(last)), add(col_major(c.data(), 4)),
                                  add({c.data(), GEMM8_BF16, GEMM8_MATRIX})}) {
    expect_refused([&](auto& desc) { desc.epilogue = {.post_ops = &op, .post_op_count = 1}; });
  }
}

TEST_F(Overlap, IsRefusedByEveryEntry) {
  gemm8_elementwise_desc pass = elementwise();
  const gemm8_matrix inputs[] = {row_major(&c[1]), {c.data(), GEMM8_U8}, col_major(c.data(), 4)};
  for (const gemm8_matrix& input : inputs) {
    pass.input = input;
    EXPECT_TRUE(refused(gemm8_elementwise(&pass, nullptr), "overlap"));
  }
  gemm8_convolution_desc filtering = convolution();
  filtering.input.data = &c[15];
  EXPECT_TRUE(refused(gemm8_convolution(&filtering, nullptr), "overlap"));
  EXPECT_TRUE(refused(gemm8_gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, 4, 4, 4, GEMM8_U8,
                                 &c[15], 4, 0, GEMM8_S8, kBytes.data(), 4, 0, c.data(), 4),
                      "overlap"));
  const gemm8_matmul_desc desc = matmul();
  const void* a = &c[15];
  const gemm8_group group{&desc, 1, &a, nullptr, nullptr, &desc.c.data};
  EXPECT_TRUE(refused(gemm8_matmul_groups(&group, 1, nullptr), "overlap"));
  const Plan plan(Matmul(4, 4, 8, desc.a, desc.b, desc.c));
  EXPECT_TRUE(refused(gemm8_plan_run(plan.get(), 4, a, c.data(), nullptr), "overlap"));
}

// Members run in no order, so one cannot feed another.
TEST_F(Overlap, BetweenGroupsIsRefusedForEveryOperand) {
  const gemm8_matmul_desc first = matmul();
  const auto run_beside = [&](auto change) {
    gemm8_matmul_desc second = matmul();
    second.c.data = &c[16];
    change(second);
    const gemm8_group groups[] = {{&first, 1, &first.a.data, nullptr, nullptr, &first.c.data},
                                  {&second, 1, &second.a.data, nullptr, nullptr, &second.c.data}};
    return gemm8_matmul_groups(groups, 2, nullptr);
  };
  const auto expect_refused = [&](const char* words, auto spoil) {
    EXPECT_TRUE(refused(run_beside(spoil), words));
  };
  expect_refused("another's c", [&](auto& x) { x.c.data = &c[15]; });
  expect_refused("another's a", [&](auto& x) { x.a.data = &c[0]; });
  expect_refused("another's b", [&](auto& x) { x.b.data = &c[0]; });
  expect_refused("another's bias", [&](auto& x) { x.epilogue.bias = row_major(&c[0]); });
  expect_refused("another's b_scale", [&](auto& x) { x.b_scale = scalar(&c[15]); });
  EXPECT_OK(run_beside([&](auto& x) { x.epilogue.bias = row_major(&c[16]); }));
}

TEST_F(Overlap, WithinAGroupLetsEachMemberAddOnlyItsOwnC) {
  const void* const a[] = {kBytes.data(), kBytes.data()};
  void* const outputs[] = {&c[0], &c[16]};
  const int64_t step = 16;
  gemm8_matmul_desc desc = matmul();
  const gemm8_group group{&desc, 2, a, nullptr, nullptr, outputs};
  desc.epilogue.bias = row_major(c.data());
  EXPECT_TRUE(refused(gemm8_matmul_groups(&group, 1, nullptr), "another's bias"));
  desc.epilogue.bias = row_major(&c[16]);
  EXPECT_TRUE(refused(gemm8_matmul_groups(&group, 1, nullptr), "another's bias"));
  desc.epilogue.bias = row_major(c.data(), 0, &step);
  EXPECT_OK(gemm8_matmul_groups(&group, 1, nullptr));
}

TEST_F(Overlap, IsNotSeenBetweenNeighbours) {
  gemm8_matmul_desc desc = matmul();
  desc.a.data = &c[16];
  EXPECT_OK(gemm8_matmul(&desc, nullptr));
  // Two blocks of columns of one wider matrix.
  gemm8_elementwise_desc pass = elementwise();
  pass.input = row_major(&c[4], 8);
  pass.output = row_major(c.data(), 8);
  EXPECT_OK(gemm8_elementwise(&pass, nullptr));
}

class InPlace : public IsaTest {};
GEMM8_FOR_EACH_ISA(InPlace);

TEST_P(InPlace, TheElementwisePassGivesWhatItGivesApart) {
  const int64_t m = 19;
  const int64_t n = 67;
  for (const bool by_columns : {false, true}) {
    const auto matrix = [&](std::vector<float>& values) {
      return by_columns ? col_major(values.data(), m) : row_major(values.data());
    };
    std::vector<float> values = Random().reals(m * n, -4, 4);
    std::vector<float> apart(m * n);
    for (std::vector<float>* output : {&apart, &values}) {
      Elementwise pass(m, n, matrix(values), matrix(*output));
      pass.post_ops = {gelu_erf(), mul(matrix(values))};
      pass.run(context);
    }
    EXPECT_EQ(values, apart);
  }
}

// With K in blocks, partial sums must not pass through C while it still holds the residual.
TEST_P(InPlace, CMayBeItsOwnResidual) {
  for (const FamilyCase& family : family_cases(context)) {
    const int64_t m = family.shape.m + 1;
    const int64_t n = 35;
    const int64_t k = family.shape.k;
    Random random;
    const auto a = random.bytes<uint8_t>(m * k);
    const auto b = random.bytes<int8_t>(k * n);
    const std::vector<float> residual = random.reals(m * n, -1e5F, 1e5F);
    std::vector<float> apart(m * n);
    Matmul matmul(m, n, k, row_major(a.data()), row_major(b.data()), row_major(apart.data()));
    matmul.post_ops = {add(row_major(residual.data()))};
    matmul.run(family.context);

    std::vector<float> c = residual;
    matmul.c = row_major(c.data());
    for (const gemm8_post_op& op : {add(row_major(c.data())), sum()}) {
      std::copy(residual.begin(), residual.end(), c.begin());
      matmul.post_ops = {op};
      matmul.run(family.context);
      EXPECT_EQ(c, apart) << "op " << op.op << ", " << family.name << ", " << family.shape;
    }
  }
}

}  // namespace
}  // namespace gemm8::test
