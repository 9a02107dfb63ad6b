#include "src/host/workspace.hpp"

#include <pthread.h>

#include <bit>
#include <cstdlib>
#include <new>

#include "src/base/error.hpp"
#include "src/os/memory.hpp"
#include "src/os/once.hpp"

namespace gemm8::detail {

// The first line of an allocation. The scratch follows it.
struct alignas(Workspace::kAlignment) Workspace::Buffer {
  size_t capacity = 0;
  bool is_in_use = false;
  bool is_kept = false;  // by the thread, for its next call
};

namespace {

struct ThreadSlot {
  pthread_key_t key;
  bool exists;
};

// Unlike a thread_local with a destructor, a key still works for calls that other destructors make
// while the thread exits, and it runs none of this library's code then.
ThreadSlot create_slot() noexcept {
  ThreadSlot slot{};
  slot.exists = pthread_key_create(&slot.key, std::free) == 0;
  return slot;
}

// In steps, so that slowly growing shapes seldom allocate.
size_t allocation_size(size_t bytes) {
  if (bytes <= kHugePageBytes) return std::bit_ceil(bytes);
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

}  // namespace

Workspace::Workspace(const Execution& execution, size_t bytes) {
  if (bytes == 0) return;
  if (execution.workspace != nullptr) {
    if (execution.workspace_size < size_to_supply(bytes)) {
      fail(GEMM8_INVALID_ARGUMENT, "context->workspace_size is %zu; this call needs %zu",
           execution.workspace_size, size_to_supply(bytes));
    }
    const size_t skipped = -reinterpret_cast<uintptr_t>(execution.workspace) % kAlignment;
    data_ = static_cast<std::byte*>(execution.workspace) + skipped;
    return;
  }
  const ThreadSlot& slot = once<create_slot>();
  auto* kept = slot.exists ? static_cast<Buffer*>(pthread_getspecific(slot.key)) : nullptr;
  const bool is_nested = kept != nullptr && kept->is_in_use;
  buffer_ = kept;
  if (kept == nullptr || is_nested || kept->capacity < bytes) [[unlikely]] {
    const size_t size = allocation_size(sizeof(Buffer) + bytes);
    buffer_ = new (allocate_aligned(size, "the workspace")) Buffer{size - sizeof(Buffer)};
    buffer_->is_kept = slot.exists && !is_nested && pthread_setspecific(slot.key, buffer_) == 0;
    if (buffer_->is_kept) std::free(kept);
  }
  buffer_->is_in_use = true;
  data_ = reinterpret_cast<std::byte*>(buffer_ + 1);
}

Workspace::~Workspace() {
  if (buffer_ == nullptr) return;
  buffer_->is_in_use = false;
  if (!buffer_->is_kept) std::free(buffer_);
}

}  // namespace gemm8::detail
