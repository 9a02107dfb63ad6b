// Grouped weights for tests, each packed by the library and spelled out for the oracle.
#pragma once

#include <gtest/gtest.h>

#include <span>
#include <string>

#include "gemm8/gemm8.hpp"
#include "ref/grouped.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

struct Weights {
  std::string name;
  Packed packed;
  ref::GroupedWeights reference;
};

const ref::GgufBlock& block_of(std::string_view type);
// Random bytes, but for the scales, which are finite and of similar sizes.
std::vector<uint8_t> random_tensor(const ref::GgufBlock& block, int64_t k, int64_t n,
                                   Random& random);
// Sets d and e of a block to the f16 `bits`. MXFP4 takes their low byte.
void set_scales(const ref::GgufBlock& block, uint8_t* bytes, uint16_t bits);
Weights gguf_weights(const ref::GgufBlock& block, int64_t k, std::span<const uint8_t> tensor);

struct Plain {
  gemm8_type type;
  int bits;
  int64_t k_group;
  gemm8_type scale_type;
  bool has_zero_points;
};
Weights plain_weights(const Plain& plain, int64_t k, int64_t n, Random& random);

// Every GGUF type, with k rounded up to its blocks, and plain weights of every span and width.
std::vector<Weights> weights_of_each_format(int64_t k, int64_t n, Random& random);

std::vector<float> dequantized(const Packed& packed);

// Bit for bit, but any NaN equals any other.
testing::AssertionResult same_floats(std::span<const float> got, std::span<const float> expected);

}  // namespace gemm8::test
