// Hosts that are locked down or bare, each made inside a process of its own, and the environment.
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "tests/guest/calls.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/scratch_directory.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

void expect_right_results() { EXPECT_EQ(first_fault(assorted_calls(Context()), Context()), ""); }

bool contains(const char* text, const char* words) {
  return text != nullptr && std::string_view(text).find(words) != std::string_view::npos;
}

// From now on this process's mmap and mprotect fail if they ask for all of `protection`.
bool refuse_mappings(uint32_t protection) {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, protection),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, protection, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{std::size(rules), rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

class CodePages : public testing::Test {
 protected:
  void SetUp() override {
    if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "no code is generated here";
    if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "Linux lacks seccomp";
  }
  static void expect_portable_with_the_reason() {
    EXPECT_EQ(gemm8_get_isa(), GEMM8_ISA_PORTABLE);
    EXPECT_TRUE(contains(gemm8_isa_obstacle(GEMM8_ISA_AVX2), "executable memory"));
    const Call call = make_call(Kind::plain, 1, 1, 1, Context());
    EXPECT_TRUE(contains(call.fault(context_for(GEMM8_ISA_AVX2)).c_str(), "executable memory"));
  }
};

TEST_F(CodePages, AreNeverWritableAndExecutableAtOnce) {
  GEMM8_IN_NEW_PROCESS();
  ASSERT_TRUE(refuse_mappings(PROT_WRITE | PROT_EXEC));
  expect_right_results();
  EXPECT_GT(gemm8_get_isa(), GEMM8_ISA_PORTABLE);
  EXPECT_GT(host_info().cached_kernels, 0);
  EXPECT_FALSE(contains(read_file("/proc/self/maps").c_str(), "wxp "));
}

TEST_F(CodePages, RefusedFromTheStartLeaveThePortableKernel) {
  GEMM8_IN_NEW_PROCESS();
  ASSERT_TRUE(refuse_mappings(PROT_EXEC));
  expect_portable_with_the_reason();
  expect_right_results();
}

class LateRefusal : public testing::WithParamInterface<int>, public CodePages {};
INSTANTIATE_TEST_SUITE_P(, LateRefusal, testing::Range(0, kKindCount));

TEST_P(LateRefusal, FailsNeitherTheCallThatMeetsItNorOldPlans) {
  GEMM8_IN_NEW_PROCESS();
  const Call planned = make_call(Kind::planned, 20, 40, 50, Context());
  ASSERT_GT(gemm8_get_isa(), GEMM8_ISA_PORTABLE);
  ASSERT_TRUE(refuse_mappings(PROT_EXEC));
  EXPECT_EQ(make_call(static_cast<Kind>(GetParam()), 20, 40, 50, Context()).fault(Context()), "");
  EXPECT_EQ(make_call(Kind::plain, 20, 40, 50, Context()).fault(Context()), "");
  expect_portable_with_the_reason();
  EXPECT_EQ(planned.fault(Context()), "");
}

// Puts an empty directory over `path`, for this process alone.
bool hide(const char* path) {
  if (unshare(CLONE_NEWNS) != 0) {
    const std::string user = "0 " + std::to_string(geteuid()) + " 1";
    const std::string group = "0 " + std::to_string(getegid()) + " 1";
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user;
    std::ofstream("/proc/self/gid_map") << group;
  }
  return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("none", path, "tmpfs", 0, nullptr) == 0;
}

class BareHost : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, BareHost, testing::Values("/sys", "/proc"));

TEST_P(BareHost, GivesDefaultsInSilence) {
  if (is_sanitized() && GetParam() == std::string("/proc")) GTEST_SKIP() << "sanitizers need /proc";
  GEMM8_IN_NEW_PROCESS();
  if (!hide(GetParam())) GTEST_SKIP() << "mount namespaces are not allowed here";
  EXPECT_EQ(host_info().l1_bytes, 32 << 10);
  EXPECT_STREQ(host_info().cpu_name, "unknown x86-64");
  EXPECT_EQ(gemm8_get_isa() > GEMM8_ISA_PORTABLE, __builtin_cpu_supports("avx2") != 0);
  expect_right_results();
}

TEST(DefaultThreads, RespectTheCgroupQuota) {
  GEMM8_IN_NEW_PROCESS();
  if (is_sanitized()) GTEST_SKIP() << "sanitizers need /proc";
  if (gemm8_get_num_threads() == 1) GTEST_SKIP() << "there is one CPU anyway";
  if (!hide("/proc")) GTEST_SKIP() << "mount namespaces are not allowed here";
  write_file("/proc/self/cgroup", "0::/\n");
  write_file("/proc/self/mountinfo", "2 1 0:2 / /proc/made-up rw - cgroup2 cgroup2 rw\n");
  write_file("/proc/made-up/cpu.max", "50000 100000\n");
  ASSERT_OK(gemm8_set_num_threads(0));
  EXPECT_EQ(gemm8_get_num_threads(), 1);
}

TEST(DefaultThreads, RespectTheAffinityMask) {
  GEMM8_IN_NEW_PROCESS("OMP_NUM_THREADS=64");
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(gemm8_get_num_threads(), 1);
}

TEST(DefaultThreads, RespectOmpNumThreads) {
  GEMM8_IN_NEW_PROCESS("OMP_NUM_THREADS=1,4");
  EXPECT_EQ(gemm8_get_num_threads(), 1);
}

TEST(Environment, SetsTheStartAndCallsOverrideIt) {
  GEMM8_IN_NEW_PROCESS("GEMM8_NUM_THREADS=37", "OMP_NUM_THREADS=1", "GEMM8_MAX_ISA=portable");
  EXPECT_EQ(gemm8_get_isa(), GEMM8_ISA_PORTABLE);
  ASSERT_OK(gemm8_set_max_isa(GEMM8_ISA_AUTO));
  EXPECT_EQ(gemm8_get_isa() > GEMM8_ISA_PORTABLE, __builtin_cpu_supports("avx2") != 0);
  ASSERT_OK(gemm8_set_num_threads(5));
  EXPECT_EQ(gemm8_get_num_threads(), 5);
  ASSERT_OK(gemm8_set_num_threads(0));
  EXPECT_EQ(gemm8_get_num_threads(), 37);
  EXPECT_STREQ(host_info().environment_errors, "");
}

TEST(Environment, ABadValueIsReportedAndNotPrinted) {
  GEMM8_IN_NEW_PROCESS("GEMM8_MAX_ISA=sse9");
  expect_right_results();
  EXPECT_TRUE(contains(host_info().environment_errors, "GEMM8_MAX_ISA=sse9"));
}

// What this process's perf map gains by some calls.
std::string perf_map_of_calls() {
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const size_t stale_bytes = read_file(path).size();
  expect_right_results();
  std::string lines = read_file(path).substr(stale_bytes);
  if (stale_bytes == 0) std::filesystem::remove(path);
  return lines;
}

TEST(PerfMap, HasALineForEachKernel) {
  GEMM8_IN_NEW_PROCESS("GEMM8_PERF_MAP=1");
  std::istringstream lines(perf_map_of_calls());
  int64_t count = 0;
  uintptr_t start = 0;
  size_t size = 0;
  for (std::string name; lines >> std::hex >> start >> size >> name; ++count) {
    const std::string_view code(reinterpret_cast<const char*>(start), size);
    EXPECT_NE(code.find('\xC3'), std::string_view::npos) << name << " has no ret";
  }
  EXPECT_EQ(count, host_info().generated_kernels);
  EXPECT_EQ(count > 0, gemm8_get_isa() > GEMM8_ISA_PORTABLE);
}

TEST(PerfMap, IsOffUnlessAskedFor) {
  GEMM8_IN_NEW_PROCESS();
  EXPECT_EQ(perf_map_of_calls(), "");
}

// Whether Linux lists tile data among the states that it supports, or that this process may use.
enum class TileQuery { supported = 0x1021, permitted = 0x1022 };
bool tiles_are(TileQuery query) {
  uint64_t states = 0;
  return syscall(SYS_arch_prctl, query, &states) == 0 && (states >> 18 & 1) != 0;
}

TEST(Amx, IsAskedForAtFirstUseAndNotUnderACap) {
  if (!tiles_are(TileQuery::supported)) GTEST_SKIP() << "the host has no AMX";
  GEMM8_IN_NEW_PROCESS("GEMM8_MAX_ISA=avx512_vnni");
  expect_right_results();
  EXPECT_NE(gemm8_isa_obstacle(GEMM8_ISA_AMX), nullptr);
  ASSERT_OK(gemm8_set_max_isa(GEMM8_ISA_AUTO));
  EXPECT_FALSE(tiles_are(TileQuery::permitted));
  EXPECT_EQ(gemm8_get_isa(), GEMM8_ISA_AMX);
  EXPECT_TRUE(tiles_are(TileQuery::permitted));
}

TEST(Amx, ASmallSignalStackGivesTheNextIsa) {
  if (!tiles_are(TileQuery::supported)) GTEST_SKIP() << "the host has no AMX";
  GEMM8_IN_NEW_PROCESS();
  static char memory[8192];
  const stack_t stack{.ss_sp = memory, .ss_size = sizeof memory};
  ASSERT_EQ(sigaltstack(&stack, nullptr), 0);
  expect_right_results();
  EXPECT_EQ(gemm8_get_isa(), GEMM8_ISA_AVX512_VNNI);
  EXPECT_TRUE(contains(gemm8_isa_obstacle(GEMM8_ISA_AMX), "permission"));
}

}  // namespace
}  // namespace gemm8::test
