// Aligned memory for workspaces and packed weights.
#pragma once

#include <cstddef>

namespace gemm8::detail {

constexpr size_t kCacheLineBytes = 64;
constexpr size_t kHugePageBytes = size_t{2} << 20;

// Uninitialized, aligned to a cache line, and released with std::free. A large block asks for huge
// pages: kernels stream through it faster than the TLB can follow small ones.
std::byte* allocate_aligned(size_t bytes, const char* purpose);

}  // namespace gemm8::detail
