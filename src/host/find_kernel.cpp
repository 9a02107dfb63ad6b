// From a key to running code: the cache, else the generator. No lock is held while generating.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "jit/x86/generate.hpp"
#include "src/host/kernel_cache.hpp"
#include "src/host/settings.hpp"
#include "src/os/cancellation.hpp"

namespace gemm8::detail {
namespace {

// Adds a line to the file in which Linux's perf looks up generated code. It is opened each time,
// since a forked child has another name for it. Anyone can make a file of that name first.
void add_to_perf_map(const void* code, size_t size, const std::string& name) {
  const NoCancellation no_cancellation;
  char path[32];
  std::snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  const int file =
      open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()) {
    dprintf(file, "%lx %zx %s\n", reinterpret_cast<uintptr_t>(code), size, name.c_str());
  }
  close(file);
}

}  // namespace

CachedKernel find_kernel(const KernelKey& key) {
  KernelCache& cache = shared_kernel_cache();
  CachedKernel kernel = cache.find(key);
  if (kernel.entry != nullptr) return kernel;
  const jit::MachineCode code = jit::generate(key);
  const std::string name = settings().perf_map ? jit::kernel_name(key) : "";
  kernel = cache.add(key, code.bytes);
  if (kernel.entry != nullptr && settings().perf_map) {
    add_to_perf_map(kernel.code.get(), code.instruction_bytes, name);
  }
  return kernel;
}

}  // namespace gemm8::detail
