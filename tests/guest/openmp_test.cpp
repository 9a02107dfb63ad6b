// The default threads inside a program that uses OpenMP itself.
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/wait.h>

#include <thread>

#include "tests/guest/calls.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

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

TEST(OpenMp, TheHostsCountLimitsTheCallsThatNameNone) {
  GEMM8_IN_NEW_PROCESS();
  if (gemm8_get_num_threads() == 1) GTEST_SKIP() << "there is one CPU anyway";
  const std::vector<Call> calls = assorted_calls(Context());  // its plans are older than the limit
  const int64_t before = thread_count();
  omp_set_num_threads(1);
  EXPECT_EQ(gemm8_get_num_threads(), 1);
  EXPECT_EQ(first_fault(calls, Context()), "");
  EXPECT_EQ(thread_count(), before);

  EXPECT_EQ(gemm8_set_num_threads(2), GEMM8_OK);
  EXPECT_EQ(make_call(Kind::fused, 300, 300, 333, Context()).fault(Context()), "");
  EXPECT_GT(thread_count(), before);
}

TEST(OpenMp, AWorkspaceSizedUnderOneCountServesUnderAnother) {
  GEMM8_IN_NEW_PROCESS();
  Context context;
  const Call call = make_call(Kind::float_input, 300, 300, 333, context);
  omp_set_num_threads(1);
  ASSERT_EQ(call.workspace_size(&context, &context.workspace_size), GEMM8_OK);
  Bytes workspace(context.workspace_size);
  context.workspace = workspace.data();
  omp_set_num_threads(64);
  EXPECT_EQ(call.fault(context), "");
}

TEST(OpenMp, AChildForkedBeforeAnyThreadStartedGetsThreads) {
  GEMM8_IN_NEW_PROCESS();
  if (is_sanitized()) GTEST_SKIP() << "sanitizers have threads of their own";
  const gemm8_context context = context_for(GEMM8_ISA_AUTO, 2);
  const Call call = make_call(Kind::fused, 300, 300, 333, context);
  const pid_t child = fork();
  if (child == 0) _exit(call.fault(context).empty() && thread_count() == 2 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// The other tests run with GEMM8_DYNAMIC=0.
TEST(OpenMp, TeamsThatChangeTheirSizeGiveTheSameBytes) {
  GEMM8_IN_NEW_PROCESS("GEMM8_DYNAMIC=1");
  const gemm8_context context = context_for(GEMM8_ISA_AUTO, 7);
  const std::vector<Call> calls = assorted_calls(context);
  const auto run = [&] {
    for (int round = 0; round < 5; ++round) EXPECT_EQ(first_fault(calls, context), "");
  };
  const int64_t before = thread_count();
  EXPECT_EQ(make_call(Kind::fused, 1, 4096, 512, context).fault(context), "");
  EXPECT_EQ(thread_count(), before) << "one short call is not worth a worker";
  run();
  const std::jthread others[] = {std::jthread(run), std::jthread(run), std::jthread(run)};
}

}  // namespace
}  // namespace gemm8::test
