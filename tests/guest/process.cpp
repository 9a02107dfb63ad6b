#include "tests/guest/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "tests/support/effort.hpp"
#include "tests/support/scratch_directory.hpp"

namespace gemm8::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

void run_again(std::vector<std::string> variables) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::vector<std::string> arguments = {
      std::filesystem::read_symlink("/proc/self/exe"),
      "--gtest_filter=" + std::string(test.test_suite_name()) + "." + test.name()};
  if (effort.emulated) arguments.emplace_back("--emulated");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (text.starts_with("GEMM8_") || text.starts_with("OMP_") || text.starts_with("GTEST_"))
      continue;
    variables.push_back(text);
  }

  const ScratchDirectory directory;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, (directory / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, (directory / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0].c_str(), &actions, nullptr,
                                pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  ASSERT_EQ(error, 0);
  int status = -1;
  waitpid(child, &status, 0);

  const std::string output = read_file(directory / "out");
  EXPECT_EQ(read_file(directory / "err"), "");
  ASSERT_EQ(status, 0) << output;
  if (output.find("[  SKIPPED ] 1 test") != std::string::npos) GTEST_SKIP() << output;
  ASSERT_NE(output.find("[  PASSED  ] 1 test"), std::string::npos) << "it left early:\n" << output;
}

}  // namespace

bool in_new_process(std::vector<std::string> variables) {
  if (std::getenv("GEMM8_TEST_IS_NEW_PROCESS") != nullptr) return true;
  variables.emplace_back("GEMM8_TEST_IS_NEW_PROCESS=1");
  run_again(std::move(variables));
  return false;
}

int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

bool is_sanitized() { return dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size") != nullptr; }

}  // namespace gemm8::test
