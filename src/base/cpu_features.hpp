// The optional parts of an instruction set that this CPU has and the system has enabled.
#pragma once

#include <atomic>
#include <cstdint>

#include "src/base/architecture.hpp"

namespace gemm8::detail {

// One bit for each feature.
using CpuFeatures = uint32_t;

namespace feature {
enum : CpuFeatures {
  kBaseline = 1U << 0,  // every CPU has it, so a set that has been read is never 0
  kAvx = 1U << 1,
  kAvx2 = 1U << 2,
  kFma = 1U << 3,
  kF16c = 1U << 4,
  kBmi2 = 1U << 5,
  kAvxVnni = 1U << 6,
  kAvx512F = 1U << 7,
  kAvx512Bw = 1U << 8,
  kAvx512Dq = 1U << 9,
  kAvx512Vl = 1U << 10,
  kAvx512Vnni = 1U << 11,
  kAmxTile = 1U << 12,
  kAmxInt8 = 1U << 13,
  kAmxState = 1U << 14,  // the system saves tiles when it switches threads
};
}  // namespace feature

CpuFeatures read_x86_features() noexcept;

inline CpuFeatures cpu_features() {
  // Threads that race here all store the same value.
  static constinit std::atomic<CpuFeatures> known{kIsX86 ? 0 : CpuFeatures{feature::kBaseline}};
  if constexpr (kIsX86) {
    if (known.load(std::memory_order_relaxed) == 0) [[unlikely]] {
      known.store(read_x86_features(), std::memory_order_relaxed);
    }
  }
  return known.load(std::memory_order_relaxed);
}

}  // namespace gemm8::detail
