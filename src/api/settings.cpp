// The entries that describe this build and this host, and those that change its settings.
#include "src/host/settings.hpp"
#include "src/api/guarded.hpp"
#include "src/host/cpu.hpp"
#include "src/host/execution.hpp"
#include "src/host/kernel_cache.hpp"
#include "src/host/threads.hpp"
#include "src/problem/sized.hpp"

#define GEMM8_QUOTE(text) #text
#define GEMM8_DOTTED(major, minor, patch) \
  GEMM8_QUOTE(major) "." GEMM8_QUOTE(minor) "." GEMM8_QUOTE(patch)

using namespace gemm8::detail;

namespace {

constexpr bool is_isa(gemm8_isa isa) { return isa >= GEMM8_ISA_PORTABLE && isa <= kLastIsa; }

}  // namespace

const char* gemm8_last_error() { return last_message(); }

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

gemm8_status gemm8_set_max_isa(gemm8_isa isa) {
  return guarded([&] {
    check_range(isa, 0, kLastIsa, "isa");
    set_isa_cap(isa == GEMM8_ISA_AUTO ? kBestIsa : static_cast<Isa>(isa));
  });
}

gemm8_isa gemm8_get_isa() { return static_cast<gemm8_isa>(default_isa()); }

const char* gemm8_isa_obstacle(gemm8_isa isa) {
  if (isa == GEMM8_ISA_AUTO) return nullptr;
  return is_isa(isa) ? obstacle_to(static_cast<Isa>(isa)) : "it is no gemm8_isa";
}

const char* gemm8_isa_name(gemm8_isa isa) {
  return is_isa(isa) ? name_of(static_cast<Isa>(isa)) : nullptr;
}

gemm8_status gemm8_set_num_threads(int32_t count) {
  return guarded([&] {
    check_range(count, 0, GEMM8_MAX_THREADS, "count");
    choose_threads(count);
  });
}

int32_t gemm8_get_num_threads() {
  if (chosen_threads() == 0) find_openmp();
  return default_threads();
}
