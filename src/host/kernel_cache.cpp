#include "src/host/kernel_cache.hpp"

#include <new>

#include "src/os/code_pages.hpp"
#include "src/os/once.hpp"
#include "src/os/process.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kSharedLimitBytes = int64_t{32} << 20;

// Never destroyed: other threads may still be calling while the process exits.
KernelCache* create_shared_cache() noexcept {
  alignas(KernelCache) static std::byte storage[sizeof(KernelCache)];
  return new (storage) KernelCache(kSharedLimitBytes);
}

[[gnu::constructor]] void hold_cache_across_fork() {
  const auto unlock = [] { shared_kernel_cache().mutex().unlock(); };
  on_fork([] { shared_kernel_cache().mutex().lock(); }, unlock, unlock);
}

}  // namespace

CachedKernel KernelCache::find(const KernelKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key.bytes());
  if (found == by_key_.end()) return {};
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->kernel;
}

CachedKernel KernelCache::add(const KernelKey& key, std::span<const uint8_t> code) {
  CachedKernel kernel{.code = map_code(code)};
  if (!kernel.code) return {};
  kernel.entry = reinterpret_cast<KernelFn>(const_cast<void*>(kernel.code.get()));
  const int64_t bytes = round_up(std::ssize(code), kPageBytes);

  // Entries outside the cache. It outlives the lock, so nobody waits while code is unmapped.
  std::list<Entry> loose{{key, kernel, bytes}};
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = by_key_.try_emplace(loose.front().key.bytes(), loose.begin());
  ++generated_;
  if (!is_new) return place->second->kernel;
  entries_.splice(entries_.begin(), loose);
  bytes_ += bytes;
  while (bytes_ > limit_bytes_) {
    bytes_ -= entries_.back().bytes;
    by_key_.erase(entries_.back().key.bytes());
    loose.splice(loose.end(), entries_, std::prev(entries_.end()));
  }
  return kernel;
}

KernelCache::Usage KernelCache::usage() {
  const std::lock_guard lock(mutex_);
  return {std::ssize(entries_), bytes_, limit_bytes_, generated_};
}

KernelCache& shared_kernel_cache() { return *once<create_shared_cache>(); }

}  // namespace gemm8::detail
