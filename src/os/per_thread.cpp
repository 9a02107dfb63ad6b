#include "src/os/per_thread.hpp"

#include <pthread.h>

#include <new>
#include <optional>

#include "src/os/once.hpp"

namespace gemm8::detail {
namespace {

// The key holds the newest link. If a later destructor starts a new list, the system calls again.
std::optional<pthread_key_t> create_key() noexcept {
  pthread_key_t key{};
  const auto destroy = [](void* newest) { delete static_cast<ThreadValue*>(newest); };
  if (pthread_key_create(&key, destroy) != 0) return {};
  return key;
}

}  // namespace

void keep_until_thread_exit(std::unique_ptr<ThreadValue> value) {
  // In a process that is out of keys, the values outlive their threads.
  if (const std::optional<pthread_key_t>& key = once<create_key>()) {
    auto* older = static_cast<ThreadValue*>(pthread_getspecific(*key));
    if (pthread_setspecific(*key, value.get()) != 0) throw std::bad_alloc();
    value->older.reset(older);
  }
  value.release();  // NOLINT(bugprone-unused-return-value)
}

}  // namespace gemm8::detail
