// Packing, for the entries that describe their weights in another way.
#pragma once

#include "src/host/execution.hpp"
#include "src/problem/weights.hpp"
#include "src/weights/grouped.hpp"

namespace gemm8::detail {

// What gemm8_pack does. Validates all but `desc.size`, and throws.
inline std::unique_ptr<gemm8_packed> pack(const gemm8_pack_desc& desc) {
  const PackSource source = describe_packing(desc);
  check_data(source.b, source.shape.k, source.shape.n, "b");
  if (source.shape.grouping.format) return pack_grouped(source);
  return pack(source, default_isa());
}

}  // namespace gemm8::detail
