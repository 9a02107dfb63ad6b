#include "src/host/cpu.hpp"

#include <cpuid.h>
#include <cpuinfo.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace gemm8::detail {
namespace {

// From CPUID itself: Debian 12's cpuinfo predates AVX-VNNI and AMX, and needs /sys.
CpuFeatures read_features() {
  constexpr uint32_t kOsxsave = 1U << 27;
  CpuFeatures features;
  uint32_t unused = 0;
  uint32_t last_subleaf = 0;
  __get_cpuid(1, &unused, &unused, &features.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &last_subleaf, &features.leaf7_ebx, &features.leaf7_ecx,
                    &features.leaf7_edx);
  if (last_subleaf >= 1) __get_cpuid_count(7, 1, &features.leaf7_1_eax, &unused, &unused, &unused);
  if ((features.leaf1_ecx & kOsxsave) != 0) {
    asm volatile("xgetbv" : "=a"(features.xcr0), "=d"(unused) : "c"(0));
  }
  return features;
}

bool has_content(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char first = '\n';
  const bool was_read = read(file, &first, 1) == 1;
  close(file);
  return was_read && first != '\n';
}

// cpuinfo writes to standard error if it misses one of these.
bool cpuinfo_has_its_files() {
  constexpr const char* kPaths[] = {"/proc/cpuinfo", "/sys/devices/system/cpu/kernel_max",
                                    "/sys/devices/system/cpu/possible",
                                    "/sys/devices/system/cpu/present"};
  return std::ranges::all_of(kPaths, has_content);
}

// The share of one core, where a cluster of cores has the cache in common.
int64_t bytes_per_core(const cpuinfo_cache* cache) {
  const cpuinfo_core* core = cpuinfo_get_core(0);
  if (cache == nullptr || core == nullptr) return 0;
  return cache->size / std::max(1U, cache->processor_count / std::max(1U, core->processor_count));
}

}  // namespace

Cpu probe_cpu() noexcept {
  Cpu cpu{.features = read_features()};
  if (!cpuinfo_has_its_files() || !cpuinfo_initialize()) return cpu;
  const cpuinfo_cache* l3 = cpuinfo_get_l3_cache(0);
  cpu.caches = plausible_caches({.l1_bytes = bytes_per_core(cpuinfo_get_l1d_cache(0)),
                                 .l2_bytes = bytes_per_core(cpuinfo_get_l2_cache(0)),
                                 .l3_bytes = l3 == nullptr ? 0 : l3->size});
  const cpuinfo_package* package = cpuinfo_get_package(0);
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

bool request_tile_permission() noexcept {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace gemm8::detail
