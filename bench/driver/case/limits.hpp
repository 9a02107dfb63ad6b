// What the readers refuse, far above what real files need. docs/case-format.md lists these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gemm8::driver {

constexpr size_t kMaxLineBytes = size_t{64} << 10;
constexpr size_t kMaxFileBytes = size_t{512} << 20;
constexpr size_t kMaxYamlBytes = size_t{8} << 20;
constexpr size_t kMaxRunBytes = size_t{1} << 30;  // of all files read, and of all case lines
constexpr size_t kMaxIncludeDepth = 32;
constexpr size_t kMaxFiles = 50'000;  // each inclusion counts
constexpr size_t kMaxCases = 4'000'000;
constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxPatternBytes = 256;

constexpr int64_t kMaxCaseBytes = int64_t{64} << 30;  // of all operands, first element to last
constexpr int64_t kMaxZeroPointWithGroups = 1024;     // of A, either way
constexpr int64_t kMaxProducts = int64_t{1} << 24;    // in a batch, or in a call's pointer groups
constexpr int64_t kMaxCalls = int64_t{1} << 40;
constexpr int64_t kMaxStride = int64_t{1} << 60;
constexpr int64_t kMaxCacheBytes = int64_t{1} << 40;

}  // namespace gemm8::driver
