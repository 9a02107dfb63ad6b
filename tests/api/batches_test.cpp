// A batch or a group gives the bytes that its products give one by one.
#include <algorithm>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

class Batches : public IsaTest {
 protected:
  static constexpr int64_t kM = 18;
  static constexpr int64_t kN = 21;
  static constexpr int64_t kK = 37;
  static constexpr int64_t kCount = 6;

  // A product with the given one of each array's kCount operands.
  Matmul member(int64_t a_index, int64_t b_index, float* output) const {
    Matmul matmul(kM, kN, kK, row_major(&a[a_index * kM * kK]), row_major(&b[b_index * kK * kN]),
                  row_major(output));
    matmul.a_zero_point = per_row(&zero_points[a_index * kM]);
    matmul.b_scale = per_column(&scales[b_index * kN]);
    matmul.post_ops = {add(row_major(&addends[a_index * kM * kN]))};
    return matmul;
  }

  void expect_member(int64_t index, int64_t a_index, int64_t b_index) const {
    std::vector<float> alone(kM * kN);
    member(a_index, b_index, alone.data()).run(context_for(GEMM8_ISA_PORTABLE));
    EXPECT_TRUE(std::equal(alone.begin(), alone.end(), &c[index * kM * kN])) << "member " << index;
  }

  Random random;
  std::vector<uint8_t> a = random.bytes<uint8_t>(kCount * kM * kK);
  std::vector<uint8_t> zero_points = random.bytes<uint8_t>(kCount * kM);
  std::vector<int8_t> b = random.bytes<int8_t>(kCount * kK * kN);
  std::vector<float> scales = random.reals(kCount * kN, 0.5F, 2);
  std::vector<float> addends = random.reals(kCount * kM * kN, -1e4F, 1e4F);
  std::vector<float> c = std::vector<float>(kCount * kM * kN);
};
GEMM8_FOR_EACH_ISA(Batches);

TEST_P(Batches, BroadcastEitherSideInEitherDimension) {
  const int64_t dims[] = {2, 3};
  // A bit for each dimension in which a side has matrices of its own.
  for (int sides = 0; sides < 16; ++sides) {
    const auto steps = [](int side, int64_t size) {
      return std::vector<int64_t>{(side >> 1 & 1) * 3 * size, (side & 1) * size};
    };
    const int a_side = sides / 4;
    const int b_side = sides % 4;
    const std::vector<int64_t> strides[] = {steps(a_side, kM * kK), steps(a_side, kM),
                                            steps(a_side, kM * kN), steps(b_side, kK * kN),
                                            steps(b_side, kN),      steps(3, kM * kN)};
    Matmul matmul = member(0, 0, c.data());
    matmul.batch_rank = 2;
    matmul.batch_dims = dims;
    matmul.a.batch_strides = strides[0].data();
    matmul.a_zero_point.batch_strides = strides[1].data();
    matmul.post_ops[0].operand.batch_strides = strides[2].data();
    matmul.b.batch_strides = strides[3].data();
    matmul.b_scale.batch_strides = strides[4].data();
    matmul.c.batch_strides = strides[5].data();
    matmul.run(context_for(isa(), 1 + sides % 3));
    for (int64_t index = 0; index < kCount; ++index) {
      const auto own = [&](int side) {
        return steps(side, 1)[0] * (index / 3) + steps(side, 1)[1] * (index % 3);
      };
      expect_member(index, own(a_side), own(b_side));
    }
  }
}

TEST_P(Batches, StepThroughPackedMatricesAndTheirScales) {
  const int64_t b_stride = kK * kN;
  const int64_t c_stride = kM * kN;
  const int64_t one = 1;
  const Packed packed({sizeof(gemm8_pack_desc),
                       kK,
                       kN,
                       kCount,
                       row_major(b.data(), 0, &b_stride),
                       {},
                       per_column(scales.data(), &kN)});
  Matmul matmul = member(0, 0, c.data());
  matmul.b = {.batch_strides = &one};
  matmul.b_scale = {};
  matmul.packed_b = packed.get();
  matmul.c.batch_strides = &c_stride;
  matmul.batch_rank = 1;
  matmul.batch_dims = &kCount;
  matmul.run(context);
  for (int64_t index = 0; index < kCount; ++index) expect_member(index, 0, index);
}

TEST_P(Batches, OfNoProductsWriteNothing) {
  const int64_t dims[] = {3, 0};
  const int64_t strides[] = {kM * kN, kM * kN};
  Matmul matmul = member(0, 0, c.data());
  matmul.batch_rank = 2;
  matmul.batch_dims = dims;
  matmul.c.batch_strides = strides;
  matmul.run(context);
  EXPECT_OK(gemm8_matmul_groups(nullptr, 0, &context));
  EXPECT_EQ(c, std::vector<float>(c.size()));
}

TEST_P(Batches, GroupsHaveTheirOwnShapesAndWeights) {
  // Two members with plain weights, two with packed ones, and two that share the descriptor's.
  const int64_t addend_stride = kM * kN;
  std::vector<Matmul> matmuls;
  std::vector<const void*> a_list;
  std::vector<void*> c_list;
  for (int64_t index = 0; index < kCount; ++index) {
    a_list.push_back(&a[index * kM * kK]);
    c_list.push_back(&c[index * kM * kN]);
    if (index % 2 != 0) continue;
    Matmul& matmul = matmuls.emplace_back(member(index, index, nullptr));
    matmul.a_zero_point.batch_strides = &kM;
    matmul.post_ops[0].operand.batch_strides = &addend_stride;
    if (index < 4) matmul.b_scale.batch_strides = &kN;
  }
  const void* const plain[] = {&b[0], &b[kK * kN]};
  const Packed packed[] = {Packed::pack(kK, kN, row_major(&b[2 * kK * kN])),
                           Packed::pack(kK, kN, row_major(&b[3 * kK * kN]))};
  const gemm8_packed* const handles[] = {packed[0].get(), packed[1].get()};
  matmuls[1].b = {};

  int32_t dot = 0;
  void* const dot_list = &dot;
  const gemm8_matmul_desc descs[] = {
      matmuls[0].c_desc(), matmuls[1].c_desc(), matmuls[2].c_desc(),
      Matmul(1, 1, 2, row_major(a.data()), row_major(b.data()), row_major(&dot)).c_desc()};
  const gemm8_group groups[] = {{&descs[0], 2, &a_list[0], plain, nullptr, &c_list[0]},
                                {&descs[3], 1, &a_list[0], nullptr, nullptr, &dot_list},
                                {&descs[1], 2, &a_list[2], nullptr, handles, &c_list[2]},
                                {&descs[3], 0},
                                {&descs[2], 2, &a_list[4], nullptr, nullptr, &c_list[4]}};
  context.num_threads = 3;
  ASSERT_OK(gemm8_matmul_groups_workspace_size(groups, 5, &context, &context.workspace_size));
  std::vector<std::byte> workspace(context.workspace_size + 1, std::byte{0x55});
  context.workspace = &workspace[1];
  ASSERT_OK(gemm8_matmul_groups(groups, 5, &context));
  for (int64_t index = 0; index < kCount; ++index) {
    expect_member(index, index, std::min<int64_t>(index, 4));
  }
  EXPECT_EQ(dot, a[0] * b[0] + a[1] * b[1]);
}

}  // namespace
}  // namespace gemm8::test
