// The entries that describe this build and this host.
#include "src/host/settings.hpp"
#include "src/host/cpu.hpp"
#include "src/host/kernel_cache.hpp"
#include "src/host/threads.hpp"
#include "src/problem/sized.hpp"

#define GEMM8_QUOTE(text) #text
#define GEMM8_DOTTED(major, minor, patch) \
  GEMM8_QUOTE(major) "." GEMM8_QUOTE(minor) "." GEMM8_QUOTE(patch)

using namespace gemm8::detail;

const char* gemm8_version() {
  return GEMM8_DOTTED(GEMM8_VERSION_MAJOR, GEMM8_VERSION_MINOR, GEMM8_VERSION_PATCH);
}

gemm8_status gemm8_get_host_info(gemm8_host_info* info) {
  return guarded([&] {
    const Cpu& cpu = once<probe_cpu>();
    const KernelCache::Usage usage = shared_kernel_cache().usage();
    write_sized(info, "info",
                {.cpu_name = cpu.name,
                 .l1_bytes = cpu.caches.l1_bytes,
                 .l2_bytes = cpu.caches.l2_bytes,
                 .l3_bytes = cpu.caches.l3_bytes,
                 .has_openmp = kHasOpenMp ? 1 : 0,
                 .environment_errors = settings().errors,
                 .cached_kernels = usage.kernels,
                 .cached_bytes = usage.bytes,
                 .cache_limit_bytes = usage.limit_bytes,
                 .generated_kernels = usage.generated});
  });
}
