// Runs the program gemm8 as a user runs it, in a folder of its own.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "gemm8/gemm8.h"
#include "tests/support/paths.hpp"

namespace gemm8::test {

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

inline constexpr const char* kCases =
    "r n n 9 20 20 20 *:bias=f32,gelu_tanh,clip\n"
    "r n n n n 4 4 4 4 4 4 f32f32f32of32\n";

class Program : public testing::Test {
 protected:
  void SetUp() override {
    directory_ = testing::TempDir() + "gemm8-XXXXXX";
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    write("cases.txt", kCases);
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  void write(const std::string& name, const std::string& text) const {
    std::ofstream(directory_ + "/" + name) << text;
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(directory_ + "/" + name).rdbuf();
    return text.str();
  }

  // Returns the exit status, and sets the three members below.
  int run(const std::string& arguments, const std::string& environment = "") {
    const std::string command = "cd '" + directory_ + "' && " + environment + " '" +
                                gemm8::test::binary_path("gemm8") + "' " + arguments +
                                " >out 2>err";
    const int status = std::system(command.c_str());
    out = read("out");
    err = read("err");
    lines.clear();
    std::istringstream stream(out);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::string last_line() const { return lines.empty() ? "" : lines.back(); }

  std::string out;
  std::string err;
  std::vector<std::string> lines;

 private:
  std::string directory_;
};

}  // namespace gemm8::test
