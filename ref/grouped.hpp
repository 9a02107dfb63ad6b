// Products with scales along K, by plain loops: the chain of roundings in docs/numerics.md.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gemm8::ref {

// One weight, which is d * s * q + e * t. The zero point is already taken from q.
struct GroupedWeight {
  int32_t q = 0, s = 1, t = 1;
  float d = 0, e = 0;
};

// Rows of A, less their zero points, with a scale for each `link` values.
struct GroupedRows {
  int64_t m = 0;
  int64_t link = 0;             // divides the weights' span
  std::vector<int32_t> values;  // row-major, as are the scales
  std::vector<float> scales;
};

struct GroupedWeights {
  int64_t k = 0, n = 0;
  int64_t span = 0;  // d and e are the same within each
  bool has_offsets = false;
  std::vector<GroupedWeight> values;  // column after column

  // k x n, row-major.
  std::vector<float> dequantize() const;
  // The m x n values that enter the epilogue, for an A of m x k. All are row-major.
  std::vector<float> multiply(const GroupedRows& a) const;
  std::vector<float> multiply(int64_t m, std::span<const int8_t> a) const;
  std::vector<float> multiply(int64_t m, std::span<const float> a) const;
};

// m x k floats, each span of them with its own symmetric scale.
GroupedRows quantize_by_span(int64_t m, int64_t k, int64_t span, std::span<const float> a);

struct GgufBlock {
  std::string_view type;
  int weights, bytes;
  int d, e;  // where those lie; e is -1 if there is none
};
std::span<const GgufBlock> gguf_blocks();

// From n rows of k weights.
GroupedWeights decode_gguf(const GgufBlock& block, int64_t k, int64_t n, const uint8_t* tensor);

}  // namespace gemm8::ref
