#include "src/os/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "src/base/error.hpp"

namespace gemm8::detail {

std::byte* allocate_aligned(size_t bytes, const char* purpose) {
  const bool is_huge = bytes >= kHugePageBytes;
  void* block = nullptr;
  if (posix_memalign(&block, is_huge ? kHugePageBytes : kCacheLineBytes, bytes) != 0) {
    fail(GEMM8_OUT_OF_MEMORY, "out of memory: cannot allocate %zu bytes for %s", bytes, purpose);
  }
  if (is_huge) madvise(block, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(block);
}

}  // namespace gemm8::detail
