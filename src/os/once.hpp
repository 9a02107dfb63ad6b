// A value worked out at its first use.
#pragma once

#include <pthread.h>

#include <atomic>
#include <type_traits>

#include "src/os/cancellation.hpp"

namespace gemm8::detail {

// A function's static would hang a child that was forked while another thread initialized it;
// pthread_once starts again. The value is never destroyed, so calls during exit still work.
template <auto kMake>
const auto& once() {
  using Value = decltype(kMake());
  static_assert(std::is_trivially_destructible_v<Value>&& noexcept(kMake()));
  static constinit Value value{};
  static constinit std::atomic<bool> is_ready{false};
  static constinit pthread_once_t control = PTHREAD_ONCE_INIT;
  if (!is_ready.load(std::memory_order_acquire)) [[unlikely]] {
    pthread_once(&control, [] {
      const NoCancellation no_cancellation;
      value = kMake();
      is_ready.store(true, std::memory_order_release);
    });
  }
  return value;
}

}  // namespace gemm8::detail
