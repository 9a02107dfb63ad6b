// Making packed weights from a plain matrix.
#pragma once

#include "src/base/view.hpp"
#include "src/quantize/quantization.hpp"
#include "src/weights/format.hpp"

namespace gemm8::detail {

// An operand for one of several matrices.
inline View of_matrix(View view, int64_t index) {
  if (index > 0 && view.data != nullptr && view.batch_strides != nullptr) {
    view.data += index * view.batch_strides[0] * size_of(view.type);
  }
  return view;
}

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
  gemm8_code_layout code_layout = GEMM8_CODES_BYTES;  // b's strides count weights whatever it is
  bool has_biased_codes = false;
};

// Fills new weights of the source's shape. `isa` changes only the speed.
void pack(const PackSource& source, const gemm8_packed& packed, Isa isa);

}  // namespace gemm8::detail
