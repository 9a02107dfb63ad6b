// Other libraries under --impl and --versus.
#include <thread>
#include <utility>

#include "bench/driver/case/read.hpp"
#include "bench/driver/versus.hpp"
#include "tests/driver/program.hpp"

namespace gemm8::test {
namespace {

std::string library(const std::string& name) {
  return "'" + std::string(binary_path("lib" + name + ".so")) + "'";
}

constexpr const char* kLayers =
    "r n n n r 9 20 33 40 24 28 u8s8s32os32\n"
    "r n n n n 9 20 7 - - - u8s8s32ou8:bias=f32,relu\n"
    "r t t n n 9 20 33 - - - u8s8s32of32:a_zp=scalar:100,b_zp=scalar:-3\n"
    "r n n n n 9 20 33 - - - s8s8s32os32\n";

TEST_F(Program, QualifiesAKernel) {
  write("layers.txt", kLayers);
  EXPECT_EQ(run("check layers.txt --impl=" + library("own_kernel")), 0) << out << err;
  EXPECT_EQ(last_line(), "tests:4 passed:2 skipped:2 mistrusted:0 failed:0");
  EXPECT_EQ(run("check layers.txt --impl=" + library("packing_kernel")), 0) << out;
  EXPECT_HAS(out, "skipped 1: the implementation declined it");
  EXPECT_EQ(last_line(), "tests:4 passed:1 skipped:3 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --require-run --pairs --impl=" + library("own_kernel")), 0) << out;
  EXPECT_EQ(run("check --random=300 --impl=" + library("own_kernel")), 0) << out;
  EXPECT_HAS(last_line(), " skipped:0 ");
}

TEST_F(Program, ShrinksAKernelsFailure) {
  EXPECT_EQ(run("check 40x50x60 --impl=" + library("saturating_kernel")), 1);
  const size_t smaller = out.find("smaller: gemm8 check --impl=");
  ASSERT_NE(smaller, std::string::npos) << out;
  const size_t line = out.find("--case='", smaller) + 8;
  const driver::Case c = driver::from_line(out.substr(line, out.find('\'', line) - line));
  EXPECT_LT(c.m * c.n * c.k, 100);
  EXPECT_EQ(run(out.substr(smaller + 15, out.find('\n', smaller) - smaller - 15)), 1);
}

TEST_F(Program, LoadsWholeProductsTheDropInAndAnotherBuild) {
  write("layers.txt", kLayers);
  EXPECT_EQ(run("check layers.txt --impl=" + library("whole_kernel")), 1);
  EXPECT_HAS(out, "layers.txt:2: FAILED");
  EXPECT_EQ(last_line(), "tests:4 passed:3 skipped:0 mistrusted:0 failed:1");
  EXPECT_EQ(run("check layers.txt --impl=" + library("gemm8_blas")), 0) << out;
  EXPECT_EQ(last_line(), "tests:4 passed:3 skipped:1 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --random=300 --impl=" + library("gemm8")), 0) << out;
  EXPECT_HAS(last_line(), " skipped:0 ");
  EXPECT_EQ(run("check layers.txt --impl=./missing.so"), 2);
  EXPECT_HAS(err, "missing.so: cannot be loaded");
  EXPECT_EQ(run("check layers.txt --impl=libm.so.6"), 2);
  EXPECT_HAS(err, "exports none of");
}

TEST_F(Program, TheGateFailsBelowItsRatioAndOnNothing) {
  const std::string gate = "perf --time=0 --versus=" + library("own_kernel");
  EXPECT_EQ(run(gate + " --json --at-least=0.001 40x50x60"), 0);
  EXPECT_HAS(out, R"("ratio_low":)");
  EXPECT_EQ(run(gate + " --at-least=1000 1x1x1"), 1);
  EXPECT_HAS(out, "below 1000\n    repeat:  gemm8 perf --versus=");
  EXPECT_EQ(run(gate + " --at-least=0.001 --dt=s8 1x1x1"), 1);
  EXPECT_HAS(err, "no case ran");
  EXPECT_EQ(run("perf --at-least=0.9 1x1x1"), 2);
}

TEST(Versus, TheSlowerSideIsBelowOneAndIsMeasuredFurther) {
  int preparations = 0;
  const auto sleeping = [&](int microseconds) -> driver::Implementation {
    return {"", [=, &preparations](driver::Problem&, const gemm8_context&) -> driver::Run {
              ++preparations;
              return [=] { std::this_thread::sleep_for(std::chrono::microseconds(microseconds)); };
            }};
  };
  driver::Problem problem(driver::from_line("r n n n r 1 1 1 - - - u8s8s32os32"), {});
  EXPECT_GT(compare(problem, {}, sleeping(0), sleeping(100), {}, 1).ratio.low, 1);
  const int without_doubt = std::exchange(preparations, 0);
  EXPECT_LT(compare(problem, {}, sleeping(100), sleeping(0), {}, 1).ratio.high, 1);
  EXPECT_GT(preparations, without_doubt);
}

}  // namespace
}  // namespace gemm8::test
