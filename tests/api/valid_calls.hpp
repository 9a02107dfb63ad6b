// A valid call of each kind with a 4 x 4 result, for tests to spoil in one way at a time.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "gemm8/gemm8.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {

// One way to spoil a structure, and the words that the message must then hold.
template <class Structure>
struct Fault {
  const char* words;
  void (*spoil)(Structure&);
  gemm8_status status = GEMM8_INVALID_ARGUMENT;
};

inline constexpr std::array<uint8_t, 256> kBytes{1, 2, 3};
inline constexpr std::array<float, 64> kFloats{1, 2, 3, 4};
inline constexpr std::array<int32_t, 64> kIntegers{1, 2, 3, 4};

class ValidCalls : public testing::Test {
 protected:
  static constexpr int32_t kUntouched = 0x5A5A5A5A;

  ValidCalls() { c.fill(kUntouched); }

  gemm8_matmul_desc matmul() {
    return Matmul(4, 4, 8, row_major(kBytes.data()), {kBytes.data(), GEMM8_S8}, row_major(c.data()))
        .c_desc();
  }
  gemm8_elementwise_desc elementwise() {
    return Elementwise(4, 4, row_major(kIntegers.data()), row_major(c.data())).c_desc();
  }
  gemm8_convolution_desc convolution() {
    return {.size = sizeof(gemm8_convolution_desc),
            .batch = 1,
            .height = 3,
            .width = 3,
            .in_channels = 2,
            .out_channels = 4,
            .kernel_height = 2,
            .kernel_width = 2,
            .input = row_major(kBytes.data()),
            .filter = kBytes.data(),
            .filter_type = GEMM8_S8,
            .output = row_major(c.data())};
  }

  testing::AssertionResult refused(gemm8_status status, const char* words,
                                   gemm8_status expected = GEMM8_INVALID_ARGUMENT) {
    const bool is_untouched = std::count(c.begin(), c.end(), kUntouched) == std::ssize(c);
    c.fill(kUntouched);
    testing::AssertionResult result = is_refused(status, words, expected);
    if (!result) return result << " (" << words << ")";
    return is_untouched ? result : testing::AssertionFailure() << "C was written: " << words;
  }

  std::array<int32_t, 64> c;
};

}  // namespace gemm8::test
