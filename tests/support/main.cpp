// The entry point of every test program.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "tests/support/effort.hpp"

int main(int argc, char** argv) {
  // Tests that ask for threads must get them, however busy the machine is.
  setenv("GEMM8_DYNAMIC", "0", 0);
  testing::InitGoogleTest(&argc, argv);
  for (const std::string_view option : std::span(argv + 1, argv + argc)) {
    if (option == "--full") {
      gemm8::test::effort.full = true;
    } else if (option == "--emulated") {
      gemm8::test::effort.emulated = true;
    } else {
      std::fprintf(stderr, "%s takes --full, --emulated and GoogleTest's options\n", argv[0]);
      return 2;
    }
  }
  return RUN_ALL_TESTS();
}
