// Making packed weights from a plain matrix.
#pragma once

#include "src/base/view.hpp"
#include "src/quantize/quantization.hpp"
#include "src/weights/format.hpp"

namespace gemm8::detail {

// A validated gemm8_pack_desc.
struct PackSource {
  PackedShape shape;
  View b;
  View scale;
  View zero_point;
  View bias;
  Quantization quantization;
  bool refuses_nan = false;
  const int32_t* row_groups = nullptr;
};

// `isa` changes only the speed.
std::unique_ptr<gemm8_packed> pack(const PackSource& source, Isa isa);

}  // namespace gemm8::detail
