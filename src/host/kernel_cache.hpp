// Generated kernels, shared by all threads and bounded in size.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>

#include "src/kernels/contract.hpp"

namespace gemm8::detail {

// Keeps the code mapped, so eviction never frees a kernel that someone holds.
struct CachedKernel {
  KernelFn entry = nullptr;
  std::shared_ptr<const void> code;
};

// Drops the kernels that were used least recently. Knows nothing of how they are made.
class KernelCache {
 public:
  struct Usage {
    int64_t kernels;
    int64_t bytes;  // of mapped pages
    int64_t limit_bytes;
    int64_t generated;
  };

  explicit KernelCache(int64_t limit_bytes) noexcept : limit_bytes_(limit_bytes) {}

  // Empty on a miss.
  CachedKernel find(const KernelKey& key);
  // Maps `code`. Of threads that race to add one key, all get the first one's kernel.
  CachedKernel add(const KernelKey& key, std::span<const uint8_t> code);
  Usage usage();

  // Held across fork, so that the child finds the cache whole.
  std::mutex& mutex() { return mutex_; }

 private:
  struct Entry {
    KernelKey key;
    CachedKernel kernel;
    int64_t bytes;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest used first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
  int64_t limit_bytes_;
  int64_t bytes_ = 0;
  int64_t generated_ = 0;
};

KernelCache& shared_kernel_cache();

// Generates on a miss. `entry` is null where the host refuses executable memory; the dispatcher
// then offers only the portable ISA, and can say why.
CachedKernel find_kernel(const KernelKey& key);

}  // namespace gemm8::detail
