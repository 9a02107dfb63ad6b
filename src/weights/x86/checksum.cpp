// The build compiles this file alone for AVX2, which xxHash then uses. It must include nothing that
// has inline functions of external linkage.
#include "src/weights/x86/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace gemm8::detail {

uint64_t xxh3_with_avx2(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace gemm8::detail
