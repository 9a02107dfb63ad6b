// XXH3_64bits, twice as fast as in SSE2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gemm8::detail {

uint64_t xxh3_with_avx2(const void* bytes, size_t size);

}  // namespace gemm8::detail
