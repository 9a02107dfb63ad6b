#include "src/host/cpu.hpp"

#include <cpuinfo.h>

#include <algorithm>
#include <cstdio>

#include "src/base/architecture.hpp"
#include "src/os/files.hpp"
#include "src/os/libraries.hpp"

namespace gemm8::detail {
namespace {

// The functions of cpuinfo. The system's shared library is opened in isolation and closed again:
// PyTorch exports another cpuinfo under the same names, and neither may bind to the other.
class Cpuinfo {
 public:
  Cpuinfo() = default;
  ~Cpuinfo() { library_.close(); }
  Cpuinfo(const Cpuinfo&) = delete;
  Cpuinfo& operator=(const Cpuinfo&) = delete;

#ifdef GEMM8_LINKS_CPUINFO
#define GEMM8_BIND(name) (name = cpuinfo_##name, true)
#else
#define GEMM8_BIND(name) library_.find("cpuinfo_" #name, name)
#endif
  bool start() {
    // It writes to standard error if it misses one of these.
    constexpr const char* kFiles[] = {"/proc/cpuinfo", "/sys/devices/system/cpu/kernel_max",
                                      "/sys/devices/system/cpu/possible",
                                      "/sys/devices/system/cpu/present"};
    if (!std::ranges::all_of(kFiles, is_readable)) return false;
#ifndef GEMM8_LINKS_CPUINFO
    library_ = Library::open_isolated("libcpuinfo.so.0");
    if (!library_) library_ = Library::open_isolated("libcpuinfo.so");  // as its own build names it
#endif
    return GEMM8_BIND(initialize) && GEMM8_BIND(get_core) && GEMM8_BIND(get_package) &&
           GEMM8_BIND(get_l1d_cache) && GEMM8_BIND(get_l2_cache) && GEMM8_BIND(get_l3_cache) &&
           initialize();
  }
#undef GEMM8_BIND

  bool (*initialize)() = nullptr;
  const cpuinfo_core* (*get_core)(uint32_t) = nullptr;
  const cpuinfo_package* (*get_package)(uint32_t) = nullptr;
  const cpuinfo_cache* (*get_l1d_cache)(uint32_t) = nullptr;
  const cpuinfo_cache* (*get_l2_cache)(uint32_t) = nullptr;
  const cpuinfo_cache* (*get_l3_cache)(uint32_t) = nullptr;

 private:
  Library library_;
};

// The share of one core, where a cluster of cores has the cache in common.
int64_t bytes_per_core(const cpuinfo_cache* cache, const cpuinfo_core* core) {
  if (cache == nullptr || core == nullptr) return 0;
  return cache->size / std::max(1U, cache->processor_count / std::max(1U, core->processor_count));
}

}  // namespace

Cpu probe_cpu() noexcept {
  Cpu cpu;
  std::snprintf(cpu.name, sizeof cpu.name, "unknown %s", kIsX86 ? "x86-64" : "CPU");
  Cpuinfo info;
  if (!info.start()) return cpu;
  const cpuinfo_core* core = info.get_core(0);
  const cpuinfo_cache* l3 = info.get_l3_cache(0);
  cpu.caches = plausible_caches({.l1_bytes = bytes_per_core(info.get_l1d_cache(0), core),
                                 .l2_bytes = bytes_per_core(info.get_l2_cache(0), core),
                                 .l3_bytes = l3 == nullptr ? 0 : l3->size});
  const cpuinfo_package* package = info.get_package(0);
  if (package != nullptr && package->name[0] != '\0') {
    std::snprintf(cpu.name, sizeof cpu.name, "%.48s", package->name);
  }
  return cpu;
}

CacheSizes plausible_caches(const CacheSizes& reported) {
  CacheSizes sizes;
  const auto take = [](int64_t& size, int64_t value, int64_t least_kib, int64_t most_kib) {
    if (value >= least_kib * 1024 && value <= most_kib * 1024) size = value;
  };
  take(sizes.l1_bytes, reported.l1_bytes, 8, 256);
  take(sizes.l2_bytes, reported.l2_bytes, 128, 16 << 10);
  take(sizes.l3_bytes, reported.l3_bytes, 512, 4 << 20);
  return sizes;
}

}  // namespace gemm8::detail
