// The default threads inside a program that uses OpenMP itself.
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/guest/calls.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(OpenMp, ACallInsideARegionStartsNoThreads) {
  GEMM8_IN_NEW_PROCESS("OMP_MAX_ACTIVE_LEVELS=4", "OMP_WAIT_POLICY=passive");
  const gemm8_context context = context_for(GEMM8_ISA_AUTO, 4);
  const std::vector<Call> calls = assorted_calls(context);
#pragma omp parallel num_threads(3)
  for (const Call& call : calls) {
    EXPECT_EQ(call.fault(context), "");
    EXPECT_EQ(last_call().threads, 1) << call.name;
  }
}

TEST(OpenMp, FewerThreadsThanAskedForDoAllTheWork) {
  GEMM8_IN_NEW_PROCESS("OMP_THREAD_LIMIT=2", "KMP_WARNINGS=0", "OMP_WAIT_POLICY=passive");
  const gemm8_context context = context_for(GEMM8_ISA_AUTO, 7);
  EXPECT_EQ(first_fault(assorted_calls(context), context), "");
  EXPECT_EQ(make_call(Kind::fused, 300, 300, 333, context).fault(context), "");
  EXPECT_GT(last_call().threads, 2);
}

TEST(OpenMp, OneThreadStartsNoOthers) {
  GEMM8_IN_NEW_PROCESS("GEMM8_NUM_THREADS=1");
  const int64_t before = thread_count();
  EXPECT_EQ(first_fault(assorted_calls(Context()), Context()), "");
  EXPECT_EQ(thread_count(), before);
}

}  // namespace
}  // namespace gemm8::test
