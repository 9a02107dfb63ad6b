#include "src/os/code_pages.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "src/base/error.hpp"
#include "src/os/once.hpp"

namespace gemm8::detail {
namespace {

// Null on failure. A lack of memory may pass; any other cause is the host's policy.
void* try_map_code(std::span<const uint8_t> code) {
  void* pages =
      mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  std::memcpy(pages, code.data(), code.size());
  if (mprotect(pages, code.size(), PROT_READ | PROT_EXEC) == 0) return pages;
  if (errno != ENOMEM) code_was_refused = true;
  munmap(pages, code.size());
  return nullptr;
}

bool probe() noexcept {
  constexpr uint8_t kAnyCode[1] = {};
  if (void* pages = try_map_code(kAnyCode)) munmap(pages, sizeof kAnyCode);
  return !code_was_refused;
}

}  // namespace

std::shared_ptr<const void> map_code(std::span<const uint8_t> code) {
  void* pages = try_map_code(code);
  if (pages != nullptr) return {pages, [size = code.size()](void* start) { munmap(start, size); }};
  if (code_was_refused) return nullptr;
  fail(GEMM8_OUT_OF_MEMORY, "out of memory: cannot map %zu bytes for a kernel", code.size());
}

bool may_execute_code() { return once<probe>() && !code_was_refused; }

}  // namespace gemm8::detail
