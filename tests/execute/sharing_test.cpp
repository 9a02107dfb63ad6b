// Threads that finish early take blocks from the others.
#include <algorithm>
#include <thread>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "src/execute/block_queue.hpp"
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

}  // namespace
}  // namespace gemm8::test
