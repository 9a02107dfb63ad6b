// A value that each thread makes at its first use and that goes when the thread does.
#pragma once

#include <pthread.h>

#include <memory>
#include <new>
#include <optional>

#include "src/os/once.hpp"

namespace gemm8::detail {

template <class T>
std::optional<pthread_key_t> create_thread_key() noexcept {
  pthread_key_t key{};
  if (pthread_key_create(&key, [](void* value) { delete static_cast<T*>(value); }) != 0) return {};
  return key;
}

// Unlike a thread_local with a destructor, it can report a lack of memory, and it still works in
// calls that other destructors make while the thread exits. Null if the process is out of keys.
template <class T>
T* per_thread() {
  const std::optional<pthread_key_t>& key = once<create_thread_key<T>>();
  if (!key) return nullptr;
  if (void* value = pthread_getspecific(*key)) return static_cast<T*>(value);
  auto value = std::make_unique<T>();
  if (pthread_setspecific(*key, value.get()) != 0) throw std::bad_alloc();
  return value.release();
}

}  // namespace gemm8::detail
