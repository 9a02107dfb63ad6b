// The memory that this process holds.
#pragma once

#include <cstdint>
#include <fstream>

namespace gemm8::test {

inline double resident_mib() {
  int64_t total_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return static_cast<double>(resident_pages) / 256;
}

}  // namespace gemm8::test
