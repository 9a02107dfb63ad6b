// The processor's name and caches. Asking never fails and never prints.
#pragma once

#include <cstdint>

namespace gemm8::detail {

// The values given here stand in for those that the host does not tell.
struct CacheSizes {
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;
  int64_t l3_bytes = 0;

  bool operator==(const CacheSizes&) const = default;
};

struct Cpu {
  CacheSizes caches;
  char name[64] = "";
};

Cpu probe_cpu() noexcept;

// Hypervisors report caches that are empty or absurd. Each such size gives way to its default.
CacheSizes plausible_caches(const CacheSizes& reported);

}  // namespace gemm8::detail
