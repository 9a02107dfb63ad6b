// Compiles one body of plain loops twice: for any x86-64, and for AVX2.
#pragma once

#include "src/base/cpu_features.hpp"

namespace gemm8::detail {

// By value, because a stored byte may alias anything whose address has escaped, which keeps loops
// scalar. For that reason a body that stores bytes should capture by value too.
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] auto call_with_avx2(Body body) {
  return body();
}

template <class Body>
auto vectorized(const Body& body) {
  constexpr CpuFeatures kNeeded = feature::kAvx2 | feature::kFma;
  return (cpu_features() & kNeeded) == kNeeded ? call_with_avx2(body) : body();
}

}  // namespace gemm8::detail
