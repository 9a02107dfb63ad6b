// How C is divided among threads, for machines that need not be here.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "src/base/architecture.hpp"
#include "src/planner/choice.hpp"
#include "tests/planner/work.hpp"

namespace gemm8::test {
namespace {

using detail::ceil_div;
using detail::kStripColumns;
using detail::Machine;
using detail::Region;
using detail::Schedule;
using detail::Shape;

std::vector<Region> regions_of(const Work& work, const Schedule& schedule) {
  std::vector<Region> regions(schedule.partition.parts());
  for (int part = 0; part < std::ssize(regions); ++part) {
    regions[part] = region_of(schedule, work.shape.m, work.shape.n, part);
  }
  return regions;
}

bool meet(const Region& a, const Region& b) {
  return a.row < b.row + b.rows && b.row < a.row + a.rows && a.column < b.column + b.columns &&
         b.column < a.column + a.columns;
}

// Regions that lie in C, do not meet, and add up to its area cover it exactly once.
void expect_exact_cover(const Work& work, const Machine& machine) {
  const Schedule schedule = work.schedule(machine);
  const std::vector<Region> regions = regions_of(work, schedule);
  int64_t area = 0;
  for (auto region = regions.begin(); region != regions.end(); ++region) {
    const auto [row, rows, column, columns] = *region;
    ASSERT_TRUE(row >= 0 && rows > 0 && row + rows <= work.shape.m && column >= 0 && columns > 0 &&
                column + columns <= work.shape.n)
        << describe(work, machine);
    // Only the edges of C have tail kernels.
    ASSERT_TRUE(row % schedule.row_step == 0 && column % kStripColumns == 0)
        << describe(work, machine);
    ASSERT_TRUE(std::none_of(regions.begin(), region, std::bind_front(meet, *region)))
        << describe(work, machine);
    area += rows * columns;
  }
  ASSERT_EQ(area, work.shape.m * work.shape.n) << describe(work, machine);
  const int64_t most_tasks =
      std::min<int64_t>(machine.threads, work.shape.count * std::ssize(regions));
  ASSERT_TRUE(schedule.partition.tasks >= 1 && schedule.partition.tasks <= most_tasks)
      << describe(work, machine);
}

TEST(Regions, CoverCExactlyOnce) {
  std::vector<Work> all{pass(1, 1000003),
                        pass(100003, 7),
                        convolution({3, 57, 96, 96, 3, 96}),
                        convolution({1, 29, 96, 200, 3, 4}),
                        product(GEMM8_MAX_DIMENSION, 1 << 20, 64),
                        product(1 << 20, GEMM8_MAX_DIMENSION, 64)};
  for (const int64_t m : {1, 5, 6, 7, 33, 100, 577, 4099}) {
    for (const int64_t n : {1, 63, 64, 65, 200, 1000, 4099}) {
      for (const int64_t count : {1, 3, 12, 100}) all.push_back(product(m, n, 1 << 16, {}, count));
    }
  }
  for (const int threads : {1, 2, 3, 7, 12, 61, 64, 256}) {
    for (const Machine& machine : machines(threads)) {
      for (const Work& work : all) ASSERT_NO_FATAL_FAILURE(expect_exact_cover(work, machine));
    }
  }
}

// The results of the task with the most.
int64_t busiest_task(const Work& work, const Schedule& schedule) {
  const std::vector<Region> regions = regions_of(work, schedule);
  const detail::Partition& partition = schedule.partition;
  int64_t most = 0;
  for (int task = 0; task < partition.tasks; ++task) {
    int64_t results = 0;
    const int64_t end = partition.first_region(work.shape.count, task + 1);
    for (int64_t index = partition.first_region(work.shape.count, task); index < end; ++index) {
      results += regions[index % regions.size()].rows * regions[index % regions.size()].columns;
    }
    most = std::max(most, results);
  }
  return most;
}

// The busiest task's results over ideal(schedule, machine), for 2 to 64 threads on every ISA.
template <class Ideal>
void expect_ratio_below(double limit, const std::vector<Work>& all, Ideal ideal) {
  for (const Work& work : all) {
    double worst = 0;
    std::string where;
    for (int threads = 2; threads <= 64; ++threads) {
      for (const Machine& machine : machines(threads)) {
        const Schedule schedule = work.schedule(machine);
        const double ratio = static_cast<double>(busiest_task(work, schedule)) /
                             static_cast<double>(ideal(work.shape, schedule, machine));
        if (ratio > worst) where = describe(work, machine);
        worst = std::max(worst, ratio);
      }
    }
    EXPECT_LT(worst, limit) << where;
  }
}

constexpr Storage kPlain{.is_packed = false};

int64_t equal_share(const Shape& shape, const Schedule& /*schedule*/, const Machine& machine) {
  return ceil_div(shape.count * shape.m * shape.n, machine.threads);
}

// Winograd's method does not take unsigned weights.
Work without_winograd(Work work) {
  work.shape.b_type = detail::Type::u8;
  return work;
}

TEST(Balance, OfLargeProblemsIsWithinAQuarterOfAnEqualShare) {
  expect_ratio_below(
      1.25,
      {product(4096, 4096, 4096), product(4096, 4096, 4096, kPlain), product(2048, 11008, 4096),
       product(5000, 3001, 777),
       // Skinny and tall.
       product(1, 32000, 4096), product(1, 128256, 4096, kPlain), product(8, 32000, 1024),
       product(100000, 64, 256), product(12544, 100, 1024),
       // Batches.
       product(384, 384, 64, kPlain, 96), product(32, 32, 64, {}, 10000),
       product(1024, 1024, 1024, {}, 3), product(512, 512, 512, {}, 65),
       // Plain, grouped and depthwise.
       without_winograd(convolution({8, 56, 64, 64, 3})),
       without_winograd(convolution({32, 7, 512, 512, 3})), convolution({8, 56, 128, 128, 3, 32}),
       convolution({4, 112, 32, 32, 3, 32}), convolution({32, 7, 1024, 1024, 3, 1024}),
       // Passes.
       pass(4096, 4096), pass(1, 1 << 24), pass(1 << 22, 3)},
      equal_share);
}

// It cannot cut finer than four rows of an image. Its tasks may be less even than those of the next
// best family, but only by as much as it is estimated to be faster.
TEST(Balance, OfWinogradsMethodNeverCostsMoreThanItGains) {
  for (const Work& work : {convolution({8, 56, 64, 64, 3}), convolution({32, 7, 512, 512, 3})}) {
    const Shape other = without_winograd(work).shape;
    expect_ratio_below(
        1.25, {work}, [&](const Shape& shape, const Schedule& schedule, const Machine& machine) {
          const double gain = estimate_nanoseconds(other, choose_family(other, machine)) /
                              estimate_nanoseconds(shape, choose_family(shape, machine));
          return gain * static_cast<double>(equal_share(shape, schedule, machine));
        });
  }
}

// These have few tiles for each thread, or too little work to repay all the threads.
TEST(Balance, OfMiddlingProblemsIsWithinAboutHalfAgainTheBestShareOfTiles) {
  const auto best_share = [](const Shape& shape, const Schedule& schedule, const Machine& machine) {
    const int64_t count = shape.count;
    // Four million products take 3 us at the peak of the fastest ISA, which repays a thread.
    const int64_t products = count * shape.m * shape.n * shape.k;
    const int64_t threads = std::clamp<int64_t>(products >> 22, 1, machine.threads);
    const int64_t rows = std::min<int64_t>(shape.m, schedule.row_step);
    const int64_t columns = std::min<int64_t>(shape.n, kStripColumns);
    const int64_t tiles = count * ceil_div(shape.m, rows) * ceil_div(shape.n, columns);
    return ceil_div(tiles, threads) * rows * columns;
  };
  expect_ratio_below(
      1.6,
      {product(577, 2064, 2064), product(384, 768, 3072), product(1024, 1024, 1024),
       product(1, 4096, 4096), product(1, 11008, 4096), product(16, 4096, 4096),
       product(1, 1024, 16384), product(100000, 1, 1024), product(384, 64, 384, kPlain, 12),
       product(1, 2048, 128, kPlain, 32), convolution({8, 14, 1024, 256, 1}),
       convolution({1, 7, 512, 512, 3}), convolution({1, 56, 64, 64, 3})},
      best_share);
}

// Short pieces of its rows are read at half the speed, or less.
TEST(Sharing, DoesNotNarrowTheBlocksOfABThatIsReadRowByRow) {
  int shared = 0;
  for (const Machine& machine : machines(2)) {
    const Schedule schedule = product(1, 4096, 4096, kPlain).schedule(machine);
    if (!schedule.family->b.reads_plain_b || !schedule.partition.shares_blocks) continue;
    ++shared;
    EXPECT_EQ(block_width(schedule, 2048), 2048) << schedule.family->name;
  }
  EXPECT_EQ(shared > 0, detail::kIsX86);  // the portable families pack B
}

TEST(Threads, SmallProblemsStayOnOne) {
  for (const Work& work : {product(1, 1, 1), product(1, 128, 128), product(16, 16, 16),
                           product(8, 128, 16), product(4, 4, 4, {}, 64), product(64, 128, 0),
                           pass(32, 128), convolution({1, 8, 16, 16, 3, 16})}) {
    for (const Machine& machine : machines(64)) {
      EXPECT_EQ(work.schedule(machine).partition.tasks, 1) << describe(work, machine);
    }
  }
}

// Between one thread and all, each must get enough to repay waking it.
TEST(Threads, GrowWithTheWork) {
  for (const Machine& machine : machines(64)) {
    std::vector<int> tasks;
    for (int64_t k = 1; k <= 1 << 16; k *= 2) {
      tasks.push_back(product(1, 4096, k).schedule(machine).partition.tasks);
    }
    EXPECT_TRUE(std::ranges::is_sorted(tasks)) << testing::PrintToString(tasks);
    EXPECT_EQ(tasks.front(), 1);
    EXPECT_TRUE(std::ranges::any_of(tasks, [](int count) { return count > 2 && count < 32; }));
    EXPECT_EQ(tasks.back(), 64);
  }
}

}  // namespace
}  // namespace gemm8::test
