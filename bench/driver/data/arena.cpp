#include "bench/driver/data/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <new>

#include "bench/driver/data/signals.hpp"

namespace gemm8::driver {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kGuardBytes = 16 * kPage;
constexpr size_t kHugePage = 512 * kPage;
// Guards split mappings, and Linux allows a process 65,530 of those.
constexpr size_t kMaxGuardedBuffers = 16384;

// What shares a page with a buffer cannot fault, so it is marked and looked at afterwards.
constexpr size_t kMarginBytes = 256;
constexpr std::byte kMarginMark{0xC7};

std::array<std::span<std::byte>, 2> margins(std::span<std::byte> pages,
                                            std::span<std::byte> buffer) {
  const size_t before = buffer.data() - pages.data();
  const size_t after = pages.size() - before - buffer.size();
  return {pages.first(before).last(std::min(before, kMarginBytes)),
          pages.last(after).first(std::min(after, kMarginBytes))};
}

bool contains(std::span<const std::byte> bytes, const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bytes.data()) <
         bytes.size();
}

std::mutex watch_mutex;
std::atomic<const Arena*> watched = nullptr;
std::atomic<const std::byte*> first_fault = nullptr;

}  // namespace

Arena::~Arena() {
  for (const Region& region : regions_) munmap(region.mapping.data(), region.mapping.size());
}

std::span<std::byte> Arena::allocate(const char* name, size_t size) {
  const bool is_guarded = regions_.size() < kMaxGuardedBuffers;
  const size_t guard_bytes = is_guarded ? kGuardBytes : 0;
  const size_t page_bytes = (size / kPage + 1) * kPage;
  const size_t total = page_bytes + 2 * guard_bytes;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  Region& region = regions_.emplace_back(Region{name, {static_cast<std::byte*>(mapping), total}});
  region.pages = region.mapping.subspan(guard_bytes, page_bytes);
  if (mprotect(region.pages.data(), page_bytes, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  // Page faults would otherwise take a large part of a check.
  if (size > kHugePage) madvise(region.pages.data(), page_bytes, MADV_HUGEPAGE);

  size_t start = guard_ == Guard::after ? page_bytes - size : 0;
  if (unaligned_ && start % 2 == 0) start = start == 0 ? 1 : start - 1;
  region.buffer = region.pages.subspan(start, size);
  for (const auto margin : margins(region.pages, region.buffer)) {
    std::memset(margin.data(), static_cast<int>(kMarginMark), margin.size());
  }
  return region.buffer;
}

std::vector<std::span<const std::byte>> Arena::buffers_named(std::string_view name) const {
  std::vector<std::span<const std::byte>> buffers;
  for (const Region& region : regions_) {
    if (region.name == name) buffers.emplace_back(region.buffer);
  }
  return buffers;
}

void Arena::make_read_only(std::span<const std::byte> buffer) {
  if (regions_.size() >= kMaxGuardedBuffers) return;
  const auto region = std::find_if(regions_.rbegin(), regions_.rend(), [&](const Region& r) {
    return r.buffer.data() == buffer.data();
  });
  region->is_writable = mprotect(region->pages.data(), region->pages.size(), PROT_READ) != 0;
}

std::string Arena::Region::describe(const std::byte* address) const {
  if (contains(buffer, address)) {
    return "wrote to byte " + std::to_string(address - buffer.data()) + " of " + name +
           ", which is an input";
  }
  return "touched byte " + std::to_string(address - buffer.data()) + " of " + name +
         ", which has " + std::to_string(buffer.size());
}

bool Arena::absorb_fault(void* address) {
  const Arena* arena = watched;
  const auto is_hit = [&](const Region& region) { return contains(region.mapping, address); };
  if (arena == nullptr || std::ranges::none_of(arena->regions_, is_hit)) return false;
  const std::byte* none = nullptr;
  first_fault.compare_exchange_strong(none, static_cast<const std::byte*>(address));
  auto* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) / kPage * kPage);
  return mprotect(page, kPage, PROT_READ | PROT_WRITE) == 0;
}

std::string Arena::watch(const std::function<void()>& call) {
  const std::scoped_lock lock(watch_mutex);
  first_fault = nullptr;
  watched = this;
  {
    const FaultHandler handler(absorb_fault);
    call();
  }
  for (const Region& region : regions_) {
    if (contains(region.mapping, first_fault)) return region.describe(first_fault);
    if (!region.is_writable) continue;
    for (const auto margin : margins(region.pages, region.buffer)) {
      const auto changed = std::ranges::find_if(margin, [](auto b) { return b != kMarginMark; });
      if (changed != margin.end()) return region.describe(&*changed);
    }
  }
  return "";
}

}  // namespace gemm8::driver
