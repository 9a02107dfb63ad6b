#include "src/os/process.hpp"

#include <pthread.h>
#include <unistd.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include <cerrno>
#include <cstdlib>

namespace gemm8::detail {

const char* environment_variable(const char* name) { return secure_getenv(name); }

void write_to_standard_error(std::string_view text) {
  const int callers_errno = errno;
  while (write(STDERR_FILENO, text.data(), text.size()) < 0 && errno == EINTR) continue;
  errno = callers_errno;
}

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

bool may_have_other_threads() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded == 0;
#else
  return true;
#endif
}

}  // namespace gemm8::detail
