// Compiles one body of plain loops twice, for any x86-64 and for AVX2, with the same results.
#pragma once

namespace gemm8::detail {

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] auto call_with_avx2(const Body& body) {
  return body();
}

template <class Body>
auto vectorized(const Body& body) {
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return has_avx2 ? call_with_avx2(body) : body();
}

}  // namespace gemm8::detail
