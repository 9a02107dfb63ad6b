// Scratch memory for one call: the caller's, or a buffer that the calling thread keeps.
#pragma once

#include "src/runtime/execution.hpp"

namespace gemm8::detail {

class Workspace {
 public:
  static constexpr size_t kAlignment = 64;

  // What a caller must supply, at any alignment, for `bytes` of scratch.
  static constexpr size_t size_to_supply(size_t bytes) {
    return bytes == 0 ? 0 : bytes + kAlignment - 1;
  }

  // Fails if the caller's is too small. A thread pool may start a second call on a thread that
  // waits in a first, so the thread's buffer is taken out of its keeping while in use.
  Workspace(const Execution& execution, size_t bytes);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  size_t owned_bytes_ = 0;
};

}  // namespace gemm8::detail
