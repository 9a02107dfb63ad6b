// The kernel cache, on kernels of two instructions, and the workspace.
#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

#include "src/api/guarded.hpp"
#include "src/host/kernel_cache.hpp"
#include "src/host/workspace.hpp"
#include "src/os/code_pages.hpp"
#include "src/os/memory.hpp"
#include "tests/support/status.hpp"

namespace gemm8::detail {
namespace {

// The number is in the last byte, which a hash or comparison of too few bytes would miss.
KernelKey key_of(uint8_t number) {
  KernelKey key{};
  key.program.step_count = key.program.step_array.size();
  reinterpret_cast<uint8_t*>(&key)[key.bytes().size() - 1] = number;
  return key;
}

// mov byte [rdi], number; ret
CachedKernel add(KernelCache& cache, uint8_t number) {
  const uint8_t code[] = {0xC6, 0x07, number, 0xC3};
  return cache.add(key_of(number), code);
}

int run(const CachedKernel& kernel) {
  int64_t result = 0;
  kernel.entry(reinterpret_cast<const KernelArgs*>(&result));
  return static_cast<int>(result);
}

TEST(KernelCaches, DropTheLeastRecentlyUsed) {
  KernelCache cache(3 * kPageBytes);
  for (const uint8_t number : {1, 2, 3}) add(cache, number);
  EXPECT_EQ(run(cache.find(key_of(1))), 1);
  add(cache, 4);
  EXPECT_EQ(cache.find(key_of(2)).entry, nullptr);
  for (const uint8_t number : {1, 3, 4}) EXPECT_EQ(run(cache.find(key_of(number))), number);
  const KernelCache::Usage usage = cache.usage();
  EXPECT_EQ(usage.kernels, 3);
  EXPECT_EQ(usage.bytes, usage.limit_bytes);
  EXPECT_EQ(usage.generated, 4);
}

TEST(KernelCaches, CodeLivesExactlyAsLongAsItIsHeld) {
  KernelCache cache(kPageBytes);
  CachedKernel held = add(cache, 1);
  EXPECT_EQ(add(cache, 1).entry, held.entry);
  add(cache, 2);
  EXPECT_EQ(cache.find(key_of(1)).entry, nullptr);
  EXPECT_EQ(run(held), 1);
  EXPECT_EQ(held.code.use_count(), 1);
}

TEST(KernelCaches, EvictionNeverFreesRunningCode) {
  KernelCache cache(2 * kPageBytes);
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int seed = 1; seed <= 8; ++seed) {
    threads.emplace_back([&, seed] {
      std::minstd_rand random(seed);
      for (int round = 0; round < 1000; ++round) {
        const uint8_t number = random() % 6;
        CachedKernel kernel = cache.find(key_of(number));
        if (kernel.entry == nullptr) kernel = add(cache, number);
        if (round % 50 == 0) std::this_thread::yield();
        if (run(kernel) != number) ++wrong;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(cache.usage().generated, 1000);
  EXPECT_EQ(cache.usage().kernels, 2);
}

uintptr_t address_of(const Workspace& workspace) {
  return reinterpret_cast<uintptr_t>(workspace.data());
}

TEST(Workspaces, TheCallersServesAtAnyAlignment) {
  alignas(64) std::byte memory[300];
  for (size_t offset = 0; offset < 64; ++offset) {
    Execution execution{.workspace = memory + offset,
                        .workspace_size = Workspace::size_to_supply(100)};
    EXPECT_EQ(Workspace(execution, 100).data(), memory + (offset == 0 ? 0 : 64));
    --execution.workspace_size;
    EXPECT_REFUSED(guarded([&] { Workspace(execution, 100); }), "this call needs 163");
  }
}

TEST(Workspaces, TheThreadsIsReusedButNeverShared) {
  const uintptr_t first = address_of(Workspace({}, 1000));
  EXPECT_EQ(first % Workspace::kAlignment, 0);
  {
    const Workspace outer({}, 500);
    EXPECT_EQ(address_of(outer), first);
    std::fill_n(outer.data(), 500, std::byte{1});
    for (const size_t bytes : {10, 1 << 24}) {
      const Workspace nested({}, bytes);
      std::fill_n(nested.data(), bytes, std::byte{2});
    }
    EXPECT_EQ(std::count(outer.data(), outer.data() + 500, std::byte{1}), 500);
  }
  EXPECT_EQ(address_of(Workspace({}, 1000)), first);
  std::thread([&] { EXPECT_NE(address_of(Workspace({}, 1000)), first); }).join();
}

TEST(Workspaces, ALargeOneStartsOnAHugePage) {
  EXPECT_EQ(address_of(Workspace({}, kHugePageBytes)) % kHugePageBytes, 0);
}

}  // namespace
}  // namespace gemm8::detail
