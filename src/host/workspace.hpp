// Scratch memory for one call: the caller's, or a buffer that the calling thread keeps.
#pragma once

#include <cstdlib>
#include <memory>

#include "src/host/execution.hpp"
#include "src/os/per_thread.hpp"

namespace gemm8::detail {

class Workspace {
 public:
  static constexpr size_t kAlignment = 64;

  // What a caller must supply, at any alignment, for `bytes` of scratch.
  static constexpr size_t size_to_supply(size_t bytes) {
    return bytes == 0 ? 0 : bytes + kAlignment - 1;
  }

  // Fails if the caller's is too small. A thread pool may start a second call on a thread that
  // waits in a first, and that one gets a buffer of its own.
  Workspace(const Execution& execution, size_t bytes) {
    if (bytes == 0) return;
    if (execution.workspace != nullptr) {
      if (execution.workspace_size < size_to_supply(bytes)) fail_too_small(execution, bytes);
      const size_t skipped = -reinterpret_cast<uintptr_t>(execution.workspace) % kAlignment;
      data_ = static_cast<std::byte*>(execution.workspace) + skipped;
      return;
    }
    buffer_ = per_thread<Buffer>();
    if (buffer_->is_in_use || buffer_->capacity < bytes) [[unlikely]] {
      make_room(bytes);
    }
    buffer_->is_in_use = true;
    data_ = buffer_->memory.get();
  }
  ~Workspace() {
    if (buffer_ != nullptr) buffer_->is_in_use = false;
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* data() const { return data_; }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  struct Buffer {
    std::unique_ptr<std::byte, Free> memory;
    size_t capacity = 0;
    bool is_in_use = false;
  };

  [[noreturn]] static void fail_too_small(const Execution& execution, size_t bytes);
  // Leaves buffer_ free and large enough.
  void make_room(size_t bytes);

  std::byte* data_ = nullptr;
  Buffer* buffer_ = nullptr;        // null if the memory is the caller's
  std::unique_ptr<Buffer> nested_;  // if the thread's own was in use
};

}  // namespace gemm8::detail
