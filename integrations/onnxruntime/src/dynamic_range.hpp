// The scale and zero point that DynamicQuantizeLinear finds.
#pragma once

#include "tensor.hpp"

namespace gemm8::ort {

struct DynamicRange {
  float scale =
      1;  // NaN if the tensor holds an infinity, which spoils all of the host's results too
  int32_t zero_point = 0;
  bool has_nan = false;  // the other two then mean nothing
};

DynamicRange find_range(const Tensor& floats, const Context& context);

}  // namespace gemm8::ort
