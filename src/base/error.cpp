#include "src/base/error.hpp"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <exception>
#include <new>

namespace gemm8::detail {
namespace {

struct Failure {
  gemm8_status status;
  int error_number;  // the cleanup on the way out may change errno
};

// Of fixed size, so that running out of memory can be reported too.
thread_local char message[512];

}  // namespace

void fail(gemm8_status status, const char* format, ...) {
  const int error_number = errno;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);  // NOLINT(clang-analyzer-valist.*)
  va_end(arguments);
  throw Failure{status, error_number};
}

gemm8_status current_status() {
  try {
    throw;
  } catch (const Failure& failure) {
    if (failure.status == GEMM8_IO_ERROR) errno = failure.error_number;
    return failure.status;
  } catch (const std::bad_alloc&) {
    std::snprintf(message, sizeof message, "out of memory");
    return GEMM8_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    std::snprintf(message, sizeof message, "internal error: %s", error.what());
  } catch (...) {
    std::snprintf(message, sizeof message, "a callback threw an exception");
  }
  return GEMM8_INTERNAL_ERROR;
}

const char* last_message() { return message; }

}  // namespace gemm8::detail
