// Making packed weights from a descriptor.
#pragma once

#include "src/weights/packed.hpp"

namespace gemm8::detail {

// What gemm8_pack does, for other entries. Validates all but `desc.size`, and throws.
std::unique_ptr<gemm8_packed> pack(const gemm8_pack_desc& desc);

}  // namespace gemm8::detail
