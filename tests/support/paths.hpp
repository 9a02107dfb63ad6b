// Where tests find their files.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

namespace gemm8::test {

inline std::string source_path(const std::string& name) { return GEMM8_SOURCE_DIR "/" + name; }
inline std::string binary_path(const std::string& name) { return GEMM8_BINARY_DIR "/" + name; }

// Other projects' files, which are not ours to ship, may be put in ../shared.
inline std::string shared_path(const std::string& name) { return GEMM8_SHARED_DIR "/" + name; }

}  // namespace gemm8::test

#define GEMM8_SKIP_WITHOUT_SHARED(name)                         \
  if (!std::filesystem::exists(gemm8::test::shared_path(name))) \
  GTEST_SKIP() << "../shared/" << (name) << " is absent"
