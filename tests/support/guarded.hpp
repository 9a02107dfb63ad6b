// Memory between two pages that fault. AddressSanitizer cannot see what generated code touches.
#pragma once

#include <cstddef>

namespace gemm8::test {

// Which end of an operand touches a guard page.
enum class Guard { after, before };

class GuardedMemory {
 public:
  // Only the pages that are touched take memory, so the capacity may be huge.
  explicit GuardedMemory(size_t capacity);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  // Room for `count` values, hard against one of the guards.
  template <class T = std::byte>
  T* place(size_t count, Guard guard = Guard::after) const {
    return static_cast<T*>(place_bytes(count * sizeof(T), guard));
  }

 private:
  void* place_bytes(size_t bytes, Guard guard) const;

  size_t capacity_;
  std::byte* begin_;
};

}  // namespace gemm8::test
