// From a key to running code: the cache, else the generator. No lock is held while generating.
#include "jit/x86/generate.hpp"
#include "src/base/architecture.hpp"
#include "src/host/kernel_cache.hpp"
#include "src/host/settings.hpp"
#include "src/os/perf_map.hpp"

namespace gemm8::detail {

CachedKernel find_kernel(const KernelKey& key) {
  KernelCache& cache = shared_kernel_cache();
  CachedKernel kernel = cache.find(key);
  if (kernel.entry != nullptr) return kernel;
  if constexpr (kIsX86) {  // nothing else has a generator, or asks for one
    const jit::MachineCode code = jit::generate(key);
    const std::string name = settings().perf_map ? jit::kernel_name(key) : "";
    kernel = cache.add(key, code.bytes);
    if (kernel.entry != nullptr && settings().perf_map) {
      add_to_perf_map(kernel.code.get(), code.instruction_bytes, name.c_str());
    }
  }
  return kernel;
}

}  // namespace gemm8::detail
