// Plans for elementwise passes and convolutions.
#include <algorithm>
#include <cstring>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

class PassAndConvolutionPlans : public IsaTest {
 protected:
  static constexpr int64_t kSide = 9, kChannels = 20, kPixels = kSide * kSide, kMostImages = 5;

  // Their rows or images, input and output are left for a run to give.
  Elementwise pass() const {
    Elementwise desc(0, kChannels, {nullptr, GEMM8_U8}, {nullptr, GEMM8_F32});
    desc.scale = per_column(scales.data());
    desc.post_ops = {mish()};
    return desc;
  }
  Convolution convolution(int64_t groups) const {
    Convolution desc;
    desc.height = desc.width = kSide;
    desc.in_channels = desc.out_channels = kChannels;
    desc.groups = groups;
    desc.kernel_height = desc.kernel_width = 3;
    desc.pad_top = desc.pad_left = desc.pad_bottom = desc.pad_right = 1;
    desc.input.type = GEMM8_U8;
    desc.filter = filter.data();
    desc.filter_type = GEMM8_S8;
    desc.filter_scale = per_column(scales.data());
    desc.output.type = GEMM8_F32;
    desc.post_ops = {softplus()};
    return desc;
  }

  // Runs `plan` in exactly the workspace that it asks for, and has the oracle check `desc`.
  template <class Desc>
  void expect_right(const Plan& plan, int64_t m, int64_t rows, Desc desc) {
    const int64_t kernels = host_info().generated_kernels;
    const size_t size = rows * kChannels;
    desc.input.data = std::memcpy(input_.place(size), x.data(), size);
    desc.output.data = output_.place<float>(size);
    gemm8_context run = context;
    run.workspace_size = plan.workspace_size(m);
    run.workspace = workspace_.place(run.workspace_size);
    plan.run(m, desc.input.data, desc.output.data, run);
    EXPECT_EQ(host_info().generated_kernels, kernels) << "m " << m;
    EXPECT_TRUE(oracle_accepts(desc.c_desc())) << "m " << m;
  }

  Random random;
  std::vector<uint8_t> x = random.bytes<uint8_t>(kMostImages * kPixels * kChannels);
  std::vector<int8_t> filter = random.bytes<int8_t>(kChannels * 9 * kChannels);
  std::vector<float> scales = random.reals(kChannels, 1e-5F, 1e-4F);

 private:
  GuardedMemory input_{1 << 20}, output_{1 << 20}, workspace_{1 << 26};
};
GEMM8_FOR_EACH_ISA(PassAndConvolutionPlans);

TEST_P(PassAndConvolutionPlans, APassRunsAnyNumberOfRows) {
  context.num_threads = 3;
  const Plan plan(pass(), context);
  Elementwise desc = pass();
  for (const int64_t m : {0, 1, 2, 3, 4, 5, 64, 65, 405, 1}) {
    desc.m = m;
    expect_right(plan, m, m, desc);
  }
}

TEST_P(PassAndConvolutionPlans, APassRunsInPlaceButNotOnAnotherOverlap) {
  std::vector<float> y = {-1, 2, -3, 4, -5};
  Elementwise desc(0, 2, {nullptr, GEMM8_F32}, {nullptr, GEMM8_F32});
  desc.post_ops = {relu()};
  const Plan plan(desc, context);
  EXPECT_REFUSED(gemm8_plan_run(plan.get(), 2, y.data(), &y[1], nullptr), "overlap");
  plan.run(2, y.data(), y.data());
  EXPECT_EQ(y, (std::vector<float>{0, 2, 0, 4, -5}));
}

TEST_P(PassAndConvolutionPlans, AConvolutionRunsAnyNumberOfImages) {
  context.num_threads = 3;
  for (const int64_t groups : {int64_t{1}, int64_t{4}, kChannels}) {
    Convolution desc = convolution(groups);
    const Packed packed = Packed::filter(desc);
    Convolution with_packed = desc;
    with_packed.filter = nullptr;
    with_packed.packed_filter = packed.get();
    for (const Plan& plan : {Plan(desc, context), Plan(with_packed, context)}) {
      for (desc.batch = 0; desc.batch <= kMostImages; ++desc.batch) {
        expect_right(plan, desc.batch, desc.batch * kPixels, desc);
      }
    }
  }
}

TEST_P(PassAndConvolutionPlans, AConvolutionReadsItsFilterAndScalesAtEachRun) {
  for (const int64_t groups : {int64_t{1}, kChannels}) {
    Convolution desc = convolution(groups);
    desc.batch = 1;
    const Plan plan(desc, context);
    expect_right(plan, 1, kPixels, desc);
    std::ranges::reverse(filter);
    std::ranges::reverse(scales);
    expect_right(plan, 1, kPixels, desc);
  }
}

TEST_P(PassAndConvolutionPlans, OnlyAPlanMadeForItTakesAZeroPointThatPaddingCannotHold) {
  int32_t zero_point = 255;
  Convolution desc = convolution(1);
  desc.batch = 1;
  desc.input_zero_point = scalar(&zero_point);
  const Plan for_bytes(desc, context);
  zero_point = 256;
  const Plan for_any(desc, context);
  expect_right(for_any, 1, kPixels, desc);
  std::vector<float> y(kPixels * kChannels);
  EXPECT_REFUSED(gemm8_plan_run(for_bytes.get(), 1, x.data(), y.data(), nullptr), "is 256");
  zero_point = 7;
  expect_right(for_bytes, 1, kPixels, desc);
  expect_right(for_any, 1, kPixels, desc);
}

TEST_P(PassAndConvolutionPlans, BadRunsAreRefusedWithTheOutputUntouched) {
  std::vector<float> y(kPixels * kChannels, 7);
  const Matmul product(1, 1, 1, row_major(x.data()), row_major(filter.data()), row_major(y.data()));
  for (const Plan& plan : {Plan(pass(), context), Plan(convolution(1), context)}) {
    EXPECT_REFUSED(gemm8_plan_run(plan.get(), 1, nullptr, y.data(), nullptr), "input");
    EXPECT_REFUSED(gemm8_plan_run(plan.get(), 1, x.data(), nullptr, nullptr), "output");
    EXPECT_REFUSED(gemm8_plan_run(plan.get(), -1, x.data(), y.data(), nullptr), "-1");
    EXPECT_REFUSED(gemm8_plan_run(plan.get(), 1, y.data(), y.data(), nullptr), "overlap");
    EXPECT_REFUSED(gemm8_plan_run_desc(plan.get(), &product, nullptr), "not for a product");
  }
  // Each count is within the limit, but the pixels are not.
  const Plan plan(convolution(1), context);
  EXPECT_REFUSED(gemm8_plan_run(plan.get(), INT32_MAX / 2, x.data(), y.data(), nullptr),
                 "batch * height");
  EXPECT_EQ(y, std::vector<float>(y.size(), 7));
}

TEST_P(PassAndConvolutionPlans, BadDescriptorsAreRefusedAtCreation) {
  gemm8_plan* plan = nullptr;
  Elementwise untyped = pass();
  untyped.output.type = 0;
  EXPECT_REFUSED(gemm8_elementwise_plan_create(&untyped, &context, &plan), "output.type");
  EXPECT_REFUSED(gemm8_elementwise_plan_create(nullptr, &context, &plan), "desc");
  Convolution desc = convolution(3);
  EXPECT_REFUSED(gemm8_convolution_plan_create(&desc, &context, &plan), "groups");
  desc.groups = 1;
  EXPECT_REFUSED(gemm8_convolution_plan_create(&desc, &context, nullptr), "plan");
  desc.filter = nullptr;
  EXPECT_REFUSED(gemm8_convolution_plan_create(&desc, &context, &plan), "filter");
  EXPECT_EQ(plan, nullptr);
}

}  // namespace
}  // namespace gemm8::test
