// The data that the driver draws, and when it mistrusts a pass.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "bench/driver/case/read.hpp"
#include "bench/driver/runner.hpp"
#include "ref/grid.hpp"

namespace gemm8::driver {
namespace {

std::vector<float> values_of(const ref::Grid& grid, int64_t rows, int64_t columns) {
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows; ++i) grid.read(i, 0, columns, &values[i * columns]);
  return values;
}

std::vector<float> result_of(const std::string& line) {
  Problem problem(from_line(line), {});
  library().prepare(problem, {.size = sizeof(gemm8_context), .num_threads = 1})();
  const Tensor& c = problem.outputs.front().tensor;
  return values_of(ref::Locator{}.matrix({c.bytes.data(), c.type}, c.columns), c.rows, c.columns);
}

double share(const std::vector<float>& values, float low, float high) {
  const auto count = std::ranges::count_if(values, [&](float x) { return x >= low && x <= high; });
  return static_cast<double>(count) / static_cast<double>(values.size());
}

TEST(Data, FillsHaveTheirShapes) {
  const auto weights = [](Fill fill) {
    const Problem problem(from_line("r n n n n 1 128 128 - - - u8s8s32os32"), {.fill = fill});
    return values_of(ref::Locator{}.matrix(problem.products.front().desc.b, 128), 128, 128);
  };
  const std::vector<float> full = weights(Fill::full);
  EXPECT_EQ(std::set(full.begin(), full.end()).size(), 256U);
  EXPECT_NEAR(share(full, -128, -128), 1.0 / 16, 0.01);
  EXPECT_NEAR(share(full, 127, 127), 1.0 / 16, 0.01);
  const std::vector<float> extreme = weights(Fill::extreme);
  EXPECT_EQ(std::set(extreme.begin(), extreme.end()), (std::set<float>{-128, -127, 126, 127}));
  EXPECT_NEAR(share(weights(Fill::bell), -37, 36), 0.68, 0.03);
}

TEST(Data, ReachesBothClipBoundsAndTheBendOfAnActivation) {
  for (const std::string head :
       {"r n n n n 64 200 2064 - - - u8s8s32of32:", "r n n n n 64 200 3 - - - s8u8s32of32:",
        "r n n n n 64 200 300 - - - u8s8s32of32:b_scale=0.25,",
        "r n n n r 64 200 300 - - - f32f32s32of32:", "r n n n n 64 200 0 - - - bf16of32:"}) {
    SCOPED_TRACE(head);
    const std::vector<float> clipped = result_of(head + "bias=f32,clip");
    EXPECT_GT(share(clipped, -64, -64), 0.01);
    EXPECT_GT(share(clipped, 23, 23), 0.01);
    EXPECT_GT(share(clipped, -63, 22), 0.4);
    const std::vector<float> bent = result_of(head + "bias=f32,gelu_tanh,clip");
    EXPECT_GT(share(bent, -0.2F, -0.01F), 0.03);
    EXPECT_GT(share(bent, 23, 23), 0.005);
  }
}

TEST(Data, DependsOnTheSeedAndFillButNotOnLayoutOrPacking) {
  const auto checksum = [](const std::string& head, const std::string& keys,
                           DataOptions data = {}) {
    const Case c = from_line(head + " u8s8s32os8:a_zp=vector,bias=f32,gelu_tanh,add=matrix" + keys);
    const Result result = check_case(c, {.data = data});
    EXPECT_EQ(result.status, Status::passed) << result.reason;
    return result.checksum;
  };
  const std::string head = "r n n n n 9 21 33 - - -";
  const auto plain = checksum(head, "");
  EXPECT_EQ(checksum("c t n n r 9 21 33 40 35 11", ",call=plan,unaligned"), plain);
  EXPECT_EQ(checksum(head, ",name=other", {.guard = Guard::before}), plain);
  EXPECT_NE(checksum(head, "", {.seed = 1}), plain);
  EXPECT_NE(checksum(head, "", {.fill = Fill::bell}), plain);
}

TEST(Mistrust, NeedsEnoughElementsAndNoReasonInTheCase) {
  const auto status = [](const std::string& line) { return check_case(from_line(line)).status; };
  // No step alone is to blame, but the relu only ever sees negative values.
  const std::string blind = " 16 - - - u8s8s32of32:abs,linear=-1:0,relu";
  EXPECT_EQ(status("r n n n n 8 8" + blind), Status::mistrusted);
  EXPECT_EQ(status("r n n n n 7 9" + blind), Status::passed);
  EXPECT_EQ(status("r n n n n 8 8" + blind + ",add=matrix"), Status::mistrusted);
  EXPECT_EQ(status("r n n n n 8 8 0 - - - u8s8s32os32"), Status::passed);
  EXPECT_EQ(status("r n n n n 8 8 16 - - - u8s8s32of32:clip=1:1"), Status::passed);
  EXPECT_EQ(status("r n n n n 8 8 16 - - - u8s8s32of32:hardswish=0:0"), Status::passed);
  EXPECT_EQ(status("r n n n n 8 8 16 - - - u8s8s32os32:a_value=0"), Status::passed);
}

TEST(Data, IsNarrowedWhereTheCaseFixesTheScales) {
  for (const char* keys :
       {"scale=none", "a_scale=0.25,b_scale=0.5,c_scale=4", "a_zp=1,b_zp=-1,c_zp=2,b_scale=none"}) {
    const auto c = result_of(std::string("r n n n n 32 64 3000 - - - u8s8s32os8:") + keys);
    EXPECT_GT(share(c, -127, -1) + share(c, 1, 126), 0.8) << keys;
  }
}

TEST(Data, KeepsMostSumsFromZeroUnderCoarseScales) {
  const auto c = result_of("r n n n n 32 64 256 - - - s8s8s32of32:a_scale=4,b_scale=4,swish=0");
  EXPECT_LT(share(c, 0, 0), 0.5);
}

TEST(Data, OutweighsAZeroPointThatWouldMakeEverySumNegative) {
  const std::string line = "r n n n n 32 64 4096 - - - u8s8s32of32:b_zp=scalar:9,relu";
  EXPECT_LT(share(result_of(line), 0, 0), 0.6);
  const Problem problem(from_line(line), {});
  const auto b = values_of(ref::Locator{}.matrix(problem.products.front().desc.b, 64), 4096, 64);
  EXPECT_EQ(std::set(b.begin(), b.end()).size(), 256U);
}

TEST(Data, ReachesTheBendOfAShiftedHardswish) {
  const auto c = result_of("r n n n n 32 64 64 - - - s8s8s32of32:hardswish=0.25:-4");
  EXPECT_LT(share(c, 0, 0), 0.7);
}

TEST(Limits, ACaseThatNeedsTooMuchMemoryIsSkipped) {
  const Result result =
      check_case(from_line("r n n n n 30000 30000 1 - - - u8s8s32os32"), {.memory_limit = 0x1p30});
  EXPECT_EQ(result.status, Status::skipped);
  EXPECT_EQ(result.reason, "needs more than --memory=1 GiB");
}

}  // namespace
}  // namespace gemm8::driver
