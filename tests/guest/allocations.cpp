// The linker's --wrap sends the program's calls of these functions here.
#include "tests/guest/allocations.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <new>

namespace gemm8::test {

Allocations allocations;

namespace {

constexpr int64_t kMaxLive = 1 << 16;
void* live_blocks[kMaxLive];

bool must_fail() {
  if (!allocations.is_watching || allocations.attempts++ != allocations.failing) return false;
  errno = ENOMEM;
  return true;
}

void* remember(void* block) {
  if (allocations.live == kMaxLive) std::abort();
  if (allocations.is_watching) live_blocks[allocations.live++] = block;
  return block;
}

void forget(void* block) {
  for (int64_t i = allocations.live; i-- > 0;) {
    if (live_blocks[i] != block) continue;
    live_blocks[i] = live_blocks[--allocations.live];
    return;
  }
}

}  // namespace

extern "C" {

decltype(malloc) __real_malloc;
decltype(posix_memalign) __real_posix_memalign;
decltype(free) __real_free;
decltype(mmap) __real_mmap;
decltype(mprotect) __real_mprotect;
decltype(munmap) __real_munmap;

void* __wrap_malloc(size_t size) { return must_fail() ? nullptr : remember(__real_malloc(size)); }

int __wrap_posix_memalign(void** block, size_t alignment, size_t size) {
  if (must_fail() || __real_posix_memalign(block, alignment, size) != 0) return ENOMEM;
  remember(*block);
  return 0;
}

void __wrap_free(void* block) {
  forget(block);
  __real_free(block);
}

void* __wrap_mmap(void* hint, size_t size, int protection, int flags, int file, off_t offset) {
  return must_fail() ? MAP_FAILED
                     : remember(__real_mmap(hint, size, protection, flags, file, offset));
}

int __wrap_mprotect(void* pages, size_t size, int protection) {
  return must_fail() ? -1 : __real_mprotect(pages, size, protection);
}

int __wrap_munmap(void* pages, size_t size) {
  forget(pages);
  return __real_munmap(pages, size);
}

}  // extern "C"
}  // namespace gemm8::test

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return gemm8::test::__wrap_malloc(size);
}
void* operator new(size_t size) {
  void* block = gemm8::test::__wrap_malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new(size_t size, std::align_val_t alignment) {
  void* block = nullptr;
  if (gemm8::test::__wrap_posix_memalign(&block, static_cast<size_t>(alignment), size) != 0)
    throw std::bad_alloc();
  return block;
}
void operator delete(void* block) noexcept { gemm8::test::__wrap_free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
