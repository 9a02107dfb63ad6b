// The A of one product, as the sums see it.
#pragma once

#include "ref/grid.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {

class LeftFactor {
 public:
  // Without `quantizes`, floats stay floats.
  LeftFactor(const gemm8_matmul_desc& desc, const Locator& locator, bool quantizes = true);
  LeftFactor(const LeftFactor&) = delete;
  LeftFactor& operator=(const LeftFactor&) = delete;

  Grid values;
  Grid scale;  // under propagate_nan, NaN for a row that holds a value that is not finite
  Grid zero_point;

 private:
  Quantized quantized_;
  std::vector<float> row_scales_;
};

}  // namespace gemm8::ref
