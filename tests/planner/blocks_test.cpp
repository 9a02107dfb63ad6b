// Block sizes, and the scratch that follows from them.
#include <gtest/gtest.h>

#include <algorithm>

#include "src/planner/choice.hpp"
#include "src/planner/kernel_set.hpp"
#include "src/planner/scratch.hpp"
#include "tests/planner/work.hpp"

namespace gemm8::test {
namespace {

using detail::Blocks;
using detail::Machine;
using detail::Schedule;

constexpr int64_t kLong = 300000;

int64_t scratch_of(const Work& work, const Machine& machine) {
  return make_scratch_layout(work.shape, work.schedule(machine)).bytes;
}

// Every kind of problem, with each size short, middling or `length`.
std::vector<Work> assorted(int64_t length) {
  std::vector<Work> all{convolution({length / 1000, 56, 64, 64, 3}),
                        convolution({1, 7, length, length, 3}),
                        convolution({length / 1000, 112, 32, 32, 3, 32}),
                        convolution({1, 7, length, length, 3, length})};
  const int64_t sizes[] = {1, 20, 500, length};
  for (const int64_t m : sizes) {
    for (const int64_t n : sizes) {
      for (const bool by_columns : {false, true}) all.push_back(pass(m, n, by_columns));
      for (const int64_t k : sizes) {
        for (const Storage& storage : every_storage()) all.push_back(product(m, n, k, storage));
      }
    }
  }
  return all;
}

// A context may name any cache size.
TEST(Blocks, AreWholeTilesWithinTheProblem) {
  const std::vector<Work> all = assorted(kLong + 1);
  for (const int64_t kib : {int64_t{0}, int64_t{48}, int64_t{1280}, int64_t{1} << 30}) {
    for (const Machine& machine : machines(1, kib, kib)) {
      for (const Work& work : all) {
        const Schedule schedule = work.schedule(machine);
        const auto fits = [](int64_t block, int64_t total, int64_t step) {
          return block == total || (block > 0 && block < total && block % step == 0);
        };
        ASSERT_TRUE(fits(schedule.blocks.m, work.shape.m, schedule.row_step) &&
                    fits(schedule.blocks.n, work.shape.n, detail::kStripColumns) &&
                    fits(schedule.blocks.k, work.shape.k, detail::kPanelDepthStep) &&
                    schedule.chunk_rows > 0)
            << describe(work, machine);
      }
    }
  }
}

TEST(Blocks, GrowWithTheCaches) {
  const auto volume = [](const Blocks& blocks) { return blocks.m * blocks.n * blocks.k; };
  for (const Storage& storage : every_storage()) {
    const Work work = product(kLong, kLong, kLong, storage);
    for (Machine machine : machines(1, 16, 128)) {
      const int64_t small = volume(work.schedule(machine).blocks);
      machine.l1_bytes *= 2;
      machine.l2_bytes *= 4;
      const int64_t middling = volume(work.schedule(machine).blocks);
      machine.l1_bytes *= 2;
      machine.l2_bytes *= 4;
      EXPECT_LT(small, middling) << describe(work, machine);
      EXPECT_LT(middling, volume(work.schedule(machine).blocks)) << describe(work, machine);
    }
  }
}

// Every tile of rows in a block reads the same strip of B.
TEST(Blocks, KeepAStripOfBInL2) {
  const std::vector<Work> all = assorted(kLong);
  for (const int64_t l2_kib : {128, 256, 1280, 2048}) {
    for (const Machine& machine : machines(1, 32, l2_kib)) {
      for (const Work& work : all) {
        const Schedule schedule = work.schedule(machine);
        if (schedule.blocks.m <= schedule.row_step) continue;
        ASSERT_LE(schedule.blocks.k * detail::kStripColumns, machine.l2_bytes)
            << describe(work, machine);
      }
    }
  }
}

TEST(Blocks, OfADepthwiseConvolutionSpanItsChannels) {
  for (const int64_t outputs_per_channel : {1, 2}) {
    const Work work = convolution({1, 56, 64, 64 * outputs_per_channel, 3, 64});
    for (const Machine& machine : machines(1)) {
      EXPECT_EQ(work.schedule(machine).blocks.n, 64) << describe(work, machine);
    }
  }
}

// As in DeepLab on a large image. The family in plain C++ would take ten times as long.
TEST(Blocks, OfAWidelyDilatedDepthwiseConvolutionHaveAGeneratedKernel) {
  Work work = convolution({1, 512, 256, 256, 3, 256});
  detail::Patches& patches = work.shape.patches.value();
  for (detail::Window* window : {&patches.vertical, &patches.horizontal}) {
    window->dilation = window->pad = 36;
  }
  for (const Machine& machine : machines(1)) {
    EXPECT_EQ(work.schedule(machine).isa == detail::Isa::portable,
              machine.isa == detail::Isa::portable);
    EXPECT_LE(scratch_of(work, machine), 17 << 20) << describe(work, machine);
  }
}

TEST(Blocks, AreCutEvenly) {
  for (const int64_t step : {1, 6, 64}) {
    for (const int64_t limit : {step, 5 * step, 16 * step}) {
      for (int64_t total = 1; total <= 6 * limit; ++total) {
        const int64_t block = detail::even_block(total, limit, step);
        const int64_t count = detail::ceil_div(total, limit);
        ASSERT_TRUE(block == total || block % step == 0);
        ASSERT_LE(block, limit);
        ASSERT_GE(block * count, total) << "more blocks than the limit needs";
        ASSERT_LT((block - step) * count, total) << "smaller ones would do";
      }
    }
  }
}

// Blocks that pack a plain B are taller, and meant for L3. So are those of an A that streams
// past in a form of its own, and of a C that goes through scratch.
TEST(Scratch, OfAThreadIsBoundedByAMultipleOfItsL2) {
  const std::vector<Work> all = assorted(kLong);
  for (const int64_t l2_kib : {256, 1280, 2048}) {
    for (const Machine& machine : machines(4, 32, l2_kib)) {
      for (const Work& work : all) {
        const bool streams_a = work.schedule(machine).family->a.pack != nullptr;
        const int64_t multiple = (streams_a ? 10 : 3) * (work.shape.is_packed() ? 1 : 4) +
                                 (work.shape.staged_count > 0 ? 8 : 0);
        ASSERT_LE(scratch_of(work, machine), multiple * machine.l2_bytes)
            << describe(work, machine);
      }
    }
  }
}

// Blocks are evened out, so their sizes wobble a little.
TEST(Scratch, IsFlatAtTenTimesTheWork) {
  const std::vector<Work> once = assorted(kLong);
  const std::vector<Work> tenfold = assorted(10 * kLong);
  for (const Machine& machine : machines(4)) {
    for (size_t i = 0; i < once.size(); ++i) {
      ASSERT_LE(scratch_of(tenfold[i], machine), scratch_of(once[i], machine) * 11 / 10)
          << describe(tenfold[i], machine);
    }
  }
}

// A plan looks at the first few row counts and at the largest, and makes no kernel later.
TEST(RowCounts, PastTheFirstFewNeedNoNewKernelsAndNoLessScratch) {
  for (const Storage& storage : every_storage()) {
    for (const int64_t n : {1, 24, 1001}) {
      for (const int64_t k : {100, 1000, 20000}) {
        const Work work = product(5000, n, k, storage);
        for (const Machine& machine : machines(8)) {
          detail::KernelSet set(*work.problem, detail::KernelSet::Mode::keys_only);
          const auto scratch_for = [&](int64_t m) {
            detail::Shape shape = work.shape;
            shape.m = m;
            const Schedule schedule = make_schedule(shape, machine);
            set.add(shape, schedule);
            return make_scratch_layout(shape, schedule).bytes;
          };
          int64_t special = 0;
          int64_t m = 1;
          for (; m <= detail::kLastSpecialItemCount + detail::kMaxTileRows; ++m) {
            special = std::max(special, scratch_for(m));
          }
          scratch_for(5000);  // as a plan does, for the kernels that prefetch a large C
          const size_t kernels = set.keys().size();
          for (int64_t most = special; m <= 5000; m += m < 300 ? 1 : 37) {
            const int64_t provided = std::max(special, scratch_for(m));
            ASSERT_GE(provided, most) << "m " << m << " of " << describe(work, machine);
            most = provided;
          }
          ASSERT_EQ(set.keys().size(), kernels) << describe(work, machine);
        }
      }
    }
  }
}

}  // namespace
}  // namespace gemm8::test
