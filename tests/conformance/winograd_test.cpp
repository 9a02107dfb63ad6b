// The values at which the terms and the sums of Winograd's method come nearest to overflowing.
#include <array>
#include <vector>

#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

constexpr int kInputSide = 6, kFilterSide = 3, kOutputSide = 4;
using Input = std::array<uint8_t, size_t{kInputSide} * kInputSide>;
using Filter = std::array<int8_t, size_t{kFilterSide} * kFilterSide>;
using Output = std::array<int32_t, size_t{kOutputSide} * kOutputSide>;

template <class Pixels>
auto with_channels(const Pixels& pixels, int64_t channels) {
  std::vector<typename Pixels::value_type> values;
  for (const auto pixel : pixels) values.insert(values.end(), channels, pixel);
  return values;
}

class Winograd : public IsaTest {
 protected:
  // Every channel has the same values.
  void expect_exact(const Input& input, const Filter& filter, int64_t channels,
                    gemm8_status status_of_family = GEMM8_OK) {
    const auto pixels = with_channels(input, channels);
    const auto weights = with_channels(filter, channels);
    Output output{}, expected{};
    const gemm8_convolution_desc desc{.size = sizeof desc,
                                      .batch = 1,
                                      .height = kInputSide,
                                      .width = kInputSide,
                                      .in_channels = channels,
                                      .out_channels = 1,
                                      .kernel_height = kFilterSide,
                                      .kernel_width = kFilterSide,
                                      .input = {pixels.data(), GEMM8_U8},
                                      .filter = weights.data(),
                                      .filter_type = GEMM8_S8,
                                      .output = {output.data(), GEMM8_S32}};
    const gemm8_context demand = with_family(context, "winograd");
    ASSERT_EQ(gemm8_convolution(&desc, &demand), status_of_family);
    if (status_of_family != GEMM8_OK) {
      ASSERT_OK(gemm8_convolution(&desc, &context));
    }
    for (int at = 0; at < std::ssize(expected); ++at) {
      for (int tap = 0; tap < std::ssize(filter); ++tap) {
        const int y = at / kOutputSide + tap / kFilterSide,
                  x = at % kOutputSide + tap % kFilterSide;
        expected[at] += static_cast<int32_t>(channels * input[y * kInputSide + x] * filter[tap]);
      }
    }
    ASSERT_EQ(output, expected);
  }
};
INSTANTIATE_TEST_SUITE_P(, Winograd,
                         testing::Values(GEMM8_ISA_AVX2, GEMM8_ISA_AVX_VNNI, GEMM8_ISA_AVX512_VNNI),
                         IsaTest::name);

// A term is largest where the values follow the signs of its coefficients. Each sign is that of a
// row times that of a column.
template <class Pixels>
Pixels checkered(int side, int rows, int columns, int even, int odd) {
  Pixels pixels{};
  for (int at = 0; at < side * side; ++at) {
    const bool is_odd = ((rows >> at / side ^ columns >> at % side) & 1) != 0;
    pixels[at] = static_cast<typename Pixels::value_type>(is_odd ? odd : even);
  }
  return pixels;
}

TEST_P(Winograd, IsExactWithTheLargestTerms) {
  for (int rows = 0; rows < 1 << kInputSide; ++rows) {
    for (int columns = 0; columns < 1 << (kInputSide - 1); ++columns) {
      ASSERT_NO_FATAL_FAILURE(expect_exact(checkered<Input>(kInputSide, rows, columns, 255, 0),
                                           checkered<Filter>(kFilterSide, rows, columns, -128, 127),
                                           16));
    }
  }
}

// It works with four times each sum, which must fit 32 bits.
TEST_P(Winograd, IsExactUpToItsMostChannels) {
  const auto input = checkered<Input>(kInputSide, 0, 0, 255, 0);
  const auto filter = checkered<Filter>(kFilterSide, 0, 0, -128, 0);
  expect_exact(input, filter, 1824);
  expect_exact(input, filter, 1828, GEMM8_UNSUPPORTED);
}

}  // namespace
}  // namespace gemm8::test
