// Deals out the blocks of one region, by number, to its task and to any that come to help.
//
// Cores differ in speed, by design or because a neighbour loads them, so equal shares would leave
// the faster ones waiting. Each block is still computed whole by one thread, so no byte depends on
// who takes it.
#pragma once

#include <atomic>
#include <cstdint>

namespace gemm8::detail {

class BlockQueue {
 public:
  static constexpr int64_t kClosed = INT64_MAX / 2;

  // For a task that works alone.
  BlockQueue() = default;
  // `counter` starts as kClosed.
  explicit BlockQueue(int64_t& counter) : shared_(&counter) {}

  // By the region's own task. Helpers get no block before the one or after the other.
  void open() { set(0); }
  void close() { set(kClosed); }

  bool is_open() const { return counter().load(std::memory_order_acquire) < kClosed; }
  // Numbers beyond the last block mean that none is left.
  int64_t take() {
    return shared_ == nullptr ? own_++ : counter().fetch_add(1, std::memory_order_acquire);
  }

 private:
  std::atomic_ref<int64_t> counter() const { return std::atomic_ref(*shared_); }
  void set(int64_t next) {
    if (shared_ != nullptr) counter().store(next, std::memory_order_release);
  }

  int64_t* shared_ = nullptr;
  int64_t own_ = 0;
};

}  // namespace gemm8::detail
