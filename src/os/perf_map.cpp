#include "src/os/perf_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>

#include "src/os/cancellation.hpp"

namespace gemm8::detail {

// The file is opened each time, since a forked child has another name for it. Anyone can make a
// file of that name first.
void add_to_perf_map(const void* code, size_t size, const char* name) {
  const NoCancellation no_cancellation;
  char path[32];
  std::snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  const int file =
      open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()) {
    dprintf(file, "%lx %zx %s\n", reinterpret_cast<uintptr_t>(code), size, name);
  }
  close(file);
}

}  // namespace gemm8::detail
