// vectorized(body) calls a body of plain loops, compiled for the widest vectors that suit this CPU.
// The results are the same in every form.
#pragma once

#ifdef __x86_64__
#include "src/base/x86/vectorized.hpp"
#else
namespace gemm8::detail {

template <class Body>
auto vectorized(const Body& body) {
  return body();
}

}  // namespace gemm8::detail
#endif
