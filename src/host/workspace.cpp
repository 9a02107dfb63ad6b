#include "src/host/workspace.hpp"

#include <bit>

#include "src/base/error.hpp"
#include "src/os/memory.hpp"

namespace gemm8::detail {

static_assert(Workspace::kAlignment <= kCacheLineBytes);

void Workspace::fail_too_small(const Execution& execution, size_t bytes) {
  fail(GEMM8_INVALID_ARGUMENT, "context->workspace_size is %zu; this call needs %zu",
       execution.workspace_size, size_to_supply(bytes));
}

void Workspace::make_room(size_t bytes) {
  if (buffer_->is_in_use) {
    nested_ = std::make_unique<Buffer>();
    buffer_ = nested_.get();
  }
  // In steps, so that slowly growing shapes seldom allocate.
  const size_t size = bytes <= kHugePageBytes
                          ? std::bit_ceil(bytes)
                          : (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  buffer_->memory.reset(allocate_aligned(size, "the workspace"));
  buffer_->capacity = size;
}

}  // namespace gemm8::detail
