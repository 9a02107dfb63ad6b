// The harness must be able to fail.
#include <gtest/gtest.h>

#include <algorithm>

#include "bench/driver/case/read.hpp"
#include "bench/driver/generate/generate.hpp"
#include "bench/driver/generate/shrink.hpp"
#include "tests/driver/planted_faults.hpp"
#include "tests/support/paths.hpp"

namespace gemm8::driver {
namespace {

// Why the first case of the smoke tier that fails does so; "" if none does.
std::string first_smoke_failure(const Implementation& implementation) {
  Request request;
  for (const auto& file : std::filesystem::directory_iterator(test::source_path("inputs/smoke"))) {
    request.arguments.push_back(file.path());
  }
  std::ranges::sort(request.arguments);
  const CaseList cases = read_cases(request);
  for (size_t i = 0; i < cases.size(); ++i) {
    const Result result = check_case(cases[i], {.implementation = implementation});
    if (result.status == Status::failed) return result.reason;
  }
  return "";
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST(SmokeTier, PassesWithoutAFault) {
  EXPECT_EQ(first_smoke_failure(library_then([](Problem&) {})), "");
}

TEST(SmokeTier, CatchesASaturatingDotStep) {
  EXPECT_HAS(first_smoke_failure(saturating_dot_step()), "elements are wrong");
}

TEST(SmokeTier, CatchesAWrongLastColumn) {
  EXPECT_HAS(first_smoke_failure(wrong_last_column()), "(1 of ");
}

TEST(SmokeTier, CatchesAWritePastC) {
  EXPECT_HAS(first_smoke_failure(write_past_c()), " of C, which has ");
}

TEST(SmokeTier, CatchesTiesAwayFromZero) {
  EXPECT_HAS(first_smoke_failure(ties_away_from_zero()), "elements are wrong");
}

TEST(SmokeTier, CatchesADroppedPostOp) {
  EXPECT_HAS(first_smoke_failure(dropped_post_op()), "elements are wrong");
}

// So the failures above come from the faults, and not from the way they are planted.
TEST(PlantedFaults, AreRightWhereTheFaultCannotShow) {
  const auto status = [](const Implementation& implementation, const char* line) {
    return check_case(from_line(line), {.implementation = implementation}).status;
  };
  EXPECT_EQ(status(saturating_dot_step(), "r n n n n 9 17 1 - - - u8s8s32of32:bias=f32,relu"),
            Status::passed);
  EXPECT_EQ(status(ties_away_from_zero(), "r n n n n 9 17 8 - - - u8s8s32os8:c_scale=3,c_zp=v"),
            Status::passed);
  EXPECT_EQ(status(dropped_post_op(), "r n n n n 9 17 8 - - - u8s8s32of32:relu,abs"),
            Status::passed);
}

std::string reason_after(const std::function<void(Problem&)>& misdeed, Guard guard = Guard::after) {
  const Result result =
      check_case(from_line("r n n n n 3 5 7 7 5 6 u8s8s32os32"),
                 {.implementation = library_then(misdeed), .data = {.guard = guard}});
  EXPECT_EQ(result.status, Status::failed);
  return result.reason;
}

volatile char* a_of(const Problem& problem) {
  return static_cast<char*>(const_cast<void*>(problem.products.front().desc.a.data));
}

int32_t* c_of(const Problem& problem) {
  return static_cast<int32_t*>(problem.products.front().desc.c.data);
}

TEST(StrayAccess, NamesTheBufferAndTheByte) {
  EXPECT_EQ(reason_after([](Problem& p) { c_of(p)[0] = a_of(p)[21]; }),
            "the call touched byte 21 of A, which has 21");
  EXPECT_EQ(reason_after([](Problem& p) { c_of(p)[0] = a_of(p)[-1]; }, Guard::before),
            "the call touched byte -1 of A, which has 21");
  EXPECT_EQ(reason_after([](Problem& p) { a_of(p)[4] = 0; }),
            "the call wrote to byte 4 of A, which is an input");
  EXPECT_EQ(reason_after([](Problem& p) { c_of(p)[-1] = 0; }),
            "the call touched byte -4 of C, which has 68");
  EXPECT_EQ(reason_after([](Problem& p) { c_of(p)[11] = 0; }),
            "the call wrote to the padding of C, at element offset 11");
}

TEST(WrongElement, ShowsItsPlaceAndBothValues) {
  int32_t right = 0;
  const std::string reason = reason_after([&](Problem& p) { right = c_of(p)[2 * 6 + 4]++; });
  EXPECT_EQ(reason, "C[2][4] is " + std::to_string(right + 1) + ", expected " +
                        std::to_string(right) + " (1 of 15 elements are wrong)");
}

TEST(Crash, PrintsTheLineThatRepeatsIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(reason_after([](Problem&) { std::abort(); }),
               "crashed in\n.*--case='r n n n n 3 5 7");
}

TEST(Isas, MustAgreeEvenWithinTheBoundOfAnActivation) {
  int runs = 0;
  const auto misdeed = [&](Problem& p) { c_of(p)[0] ^= runs++; };
  Runner runner(
      {.implementation = library_then(misdeed), .isas = {GEMM8_ISA_PORTABLE, GEMM8_ISA_PORTABLE}});
  const std::vector<Result> results =
      runner.run(from_line("r n n n n 3 5 7 - - - u8s8s32of32:tanh"));
  EXPECT_EQ(results.front().status, Status::passed);
  EXPECT_EQ(results.back().status, Status::failed);
  EXPECT_HAS(results.back().reason, "but portable gave");
}

TEST(Shrink, ReducesARandomFailureToItsCause) {
  Runner runner({.implementation = wrong_last_column()});
  for (int64_t i = 0; i < 500; ++i) {
    const Case c = random_case(0, i);
    if (c.kind != Kind::gemm || c.n < 50 || c.post_ops.empty()) continue;
    if (runner.run(c).front().status != Status::failed) continue;
    const Case small = shrink(c, runner);
    EXPECT_EQ(runner.run(small).front().status, Status::failed);
    EXPECT_EQ(std::tuple(small.m, small.k), std::tuple(1, 1)) << to_line(small);
    EXPECT_LT(small.n, c.n) << to_line(small);
    EXPECT_LT(to_line(small).size(), 64U) << to_line(small);
    return;
  }
  FAIL() << "no random case met the fault";
}

}  // namespace
}  // namespace gemm8::driver
