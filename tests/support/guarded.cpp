#include "tests/support/guarded.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace gemm8::test {
namespace {

constexpr size_t kPageBytes = 4096;
// Wide enough that a whole stray tile lands in it.
constexpr size_t kGuardBytes = 256 * kPageBytes;

std::byte* map_between_guards(size_t bytes) {
  void* mapping = mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  std::byte* begin = static_cast<std::byte*>(mapping) + kGuardBytes;
  if (mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
  return begin;
}

}  // namespace

GuardedMemory::GuardedMemory(size_t capacity)
    : capacity_((capacity + kPageBytes - 1) / kPageBytes * kPageBytes),
      begin_(map_between_guards(capacity_)) {}

GuardedMemory::~GuardedMemory() { munmap(begin_ - kGuardBytes, capacity_ + 2 * kGuardBytes); }

void* GuardedMemory::place_bytes(size_t bytes, Guard guard) const {
  if (bytes > capacity_) throw std::length_error("more than the guarded memory holds");
  return guard == Guard::before ? begin_ : begin_ + capacity_ - bytes;
}

}  // namespace gemm8::test
