// Assertions on a gemm8_status that show the library's message.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "gemm8/gemm8.h"

namespace gemm8::test {

testing::AssertionResult is_ok(gemm8_status status);

// The call failed with `expected`, and its message holds `words`.
testing::AssertionResult is_refused(gemm8_status status, std::string_view words,
                                    gemm8_status expected = GEMM8_INVALID_ARGUMENT);

}  // namespace gemm8::test

#define EXPECT_OK(call) EXPECT_TRUE(gemm8::test::is_ok(call))
#define ASSERT_OK(call) ASSERT_TRUE(gemm8::test::is_ok(call))
#define EXPECT_REFUSED(...) EXPECT_TRUE(gemm8::test::is_refused(__VA_ARGS__))
