// Scratch memory for one call: the caller's, or a buffer that the calling thread keeps.
#pragma once

#include "src/host/execution.hpp"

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
  Workspace(const Execution& execution, size_t bytes);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::byte* data() const { return data_; }

 private:
  struct Buffer;

  std::byte* data_ = nullptr;
  Buffer* buffer_ = nullptr;  // null if the memory is the caller's
};

}  // namespace gemm8::detail
