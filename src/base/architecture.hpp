// Code for one kind of processor lives in folders named after it, which no other build compiles.
// Shared code reaches it under `if constexpr`, beside the plain C++ that does the same work.
#pragma once

namespace gemm8::detail {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

}  // namespace gemm8::detail
