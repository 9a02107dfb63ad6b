// What the processor says about itself. Never fails and never prints.
#pragma once

#include "src/host/isa_rules.hpp"

namespace gemm8::detail {

// The values given here stand in for those that the host does not tell.
struct CacheSizes {
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;
  int64_t l3_bytes = 0;

  bool operator==(const CacheSizes&) const = default;
};

struct Cpu {
  CpuFeatures features;
  CacheSizes caches;
  char name[64] = "unknown x86-64";
};

Cpu probe_cpu() noexcept;

// Hypervisors report caches that are empty or absurd. Each such size gives way to its default.
CacheSizes plausible_caches(const CacheSizes& reported);

// Asks Linux to let this process use AMX tiles.
bool request_tile_permission() noexcept;

}  // namespace gemm8::detail
