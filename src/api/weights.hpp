// Packing, for the entries that describe their weights in another way.
#pragma once

#include "src/host/execution.hpp"
#include "src/problem/weights.hpp"
#include "src/weights/grouped.hpp"

namespace gemm8::detail {

// Validates all but `desc.size`, and throws.
inline PackSource check_packing(const gemm8_pack_desc& desc) {
  const PackSource source = describe_packing(desc);
  check_data(source.b, source.shape.k, source.shape.n, "b");
  return source;
}

// At `place`, unless that is null.
inline std::unique_ptr<gemm8_packed> pack(const PackSource& source, std::byte* place) {
  std::unique_ptr<gemm8_packed> packed = allocate_packed(source.shape, place);
  source.shape.grouping.format ? pack_grouped(source, *packed)
                               : pack(source, *packed, default_isa());
  return packed;
}

// What gemm8_pack does.
inline std::unique_ptr<gemm8_packed> pack(const gemm8_pack_desc& desc) {
  return pack(check_packing(desc), nullptr);
}

}  // namespace gemm8::detail
