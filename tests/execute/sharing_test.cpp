// Threads that finish early take blocks from the others.
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <semaphore>
#include <thread>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "src/execute/block_queue.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

using detail::BlockQueue;

TEST(BlockQueue, GivesEachNumberOnceAndOnlyWhileItIsOpen) {
  constexpr int64_t kBlocks = 20000;
  int64_t counter = BlockQueue::kClosed;
  BlockQueue queue(counter);
  EXPECT_GE(queue.take(), kBlocks);
  EXPECT_FALSE(queue.is_open());

  queue.open();
  std::vector<int> takers(kBlocks);
  const auto help = [&, own = queue]() mutable {
    for (int64_t block = own.take(); block < kBlocks; block = own.take()) ++takers[block];
  };
  { const std::jthread threads[] = {std::jthread(help), std::jthread(help), std::jthread(help)}; }
  EXPECT_EQ(std::ranges::count(takers, 1), kBlocks);
  queue.close();
  EXPECT_FALSE(queue.is_open());
}

class Sharing : public IsaTest {};
GEMM8_FOR_EACH_ISA(Sharing);

// More threads than cores fall behind one another. A block that ran twice would add C twice.
TEST_P(Sharing, EachBlockRunsOnce) {
  constexpr int64_t kM = 150, kN = 2100, kK = 1000;
  Random random;
  const std::vector<float> a = random.reals(kM * kK, -1, 1);
  const std::vector<int8_t> b = random.bytes<int8_t>(kK * kN);
  const std::vector<float> old_c = random.reals(kM * kN, -100, 100);
  const auto run = [&](gemm8_form scales, int threads) {
    std::vector<float> c = old_c;
    Matmul matmul(kM, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data()));
    matmul.a_quantization = asymmetric(scales);
    matmul.post_ops = {add(row_major(c.data()))};
    matmul.run(context_for(isa(), threads));
    return c;
  };
  for (const gemm8_form scales : {GEMM8_SCALAR, GEMM8_PER_ROW}) {
    const std::vector<float> alone = run(scales, 1);
    for (const int threads : {2, 3, 5, 8, 12}) {
      ASSERT_TRUE(run(scales, threads) == alone) << threads << " threads";
    }
  }
}

// The first task stalls at its first store, as on a core that was taken from it, until the second
// has returned. A page fault is the only way to stop it there.
TEST_P(Sharing, ATaskThatFinishesTakesBlocksFromOneThatStalls) {
  static constexpr int64_t kM = 512, kN = 2048, kK = 512, kBytes = kM * kN * sizeof(int32_t);
  static std::binary_semaphore has_stalled(0), may_go_on(0);
  static int32_t* c = nullptr;
  static int64_t written_by_second = 0;
  const GuardedMemory memory(kBytes);
  c = memory.place<int32_t>(kM * kN, Guard::before);
  context.num_threads = 2;
  context.parallel_for = [](void*, int32_t count, void (*task)(void*, int32_t), void* data) {
    ASSERT_EQ(count, 2);
    const auto stall = [](int) {
      has_stalled.release();
      may_go_on.acquire();
    };
    const auto earlier = std::signal(SIGSEGV, stall);
    ASSERT_EQ(mprotect(c, kBytes, PROT_READ), 0);
    const std::jthread first(task, data, 0);
    has_stalled.acquire();
    std::signal(SIGSEGV, earlier);
    mprotect(c, kBytes, PROT_READ | PROT_WRITE);
    task(data, 1);
    written_by_second = std::count(c, c + kM * kN, kK);
    may_go_on.release();
  };
  const std::vector<int8_t> ones(kK * kN, 1);
  Matmul(kM, kN, kK, row_major(ones.data()), row_major(ones.data()), row_major(c)).run(context);
  EXPECT_GE(written_by_second, kM * kN * 3 / 4);
  EXPECT_EQ(std::count(c, c + kM * kN, kK), kM * kN);
}

}  // namespace
}  // namespace gemm8::test
