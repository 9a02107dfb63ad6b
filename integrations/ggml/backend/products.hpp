// A list of products that runs as one call, so that the threads start once.
#pragma once

#include <gemm8/gemm8.hpp>
#include <vector>

#include "weights.hpp"

namespace gemm8::ggml {

class Products {
 public:
  // Adds m rows against one matrix of the weights. The results follow one another.
  void add(const Weights& weights, int64_t matrix, int64_t m, const float* rows, int64_t row_stride,
           float* results);
  void run(const Context& context);
  void clear() { descs_.clear(); }

 private:
  std::vector<gemm8_matmul_desc> descs_;
  std::vector<gemm8_group> groups_;
};

}  // namespace gemm8::ggml
