// Whether time and memory follow the work: calls at one size and at ten times that size.
#include <sys/resource.h>

#include <cstdio>

#include "bench/micro/new_process.hpp"
#include "bench/micro/stopwatch.hpp"
#include "bench/micro/workload.hpp"
#include "gemm8/gemm8.hpp"

namespace gemm8::bench {
namespace {

using Run = std::function<void()>;
using Measure = std::function<void(const Run&)>;

constexpr int64_t kSide = 4;

// Products of 4 x 4 x 4, whose results lie side by side in one matrix.
void side_by_side(int64_t members, int64_t members_per_group, const Measure& measure) {
  const std::vector<int8_t> ones(kSide * kSide, 1);
  std::vector<int32_t> c(members * kSide * kSide);
  const Matmul desc(kSide, kSide, kSide, row_major(ones.data()), row_major(ones.data()),
                    row_major(c.data(), members * kSide));
  const std::vector<const void*> inputs(members, ones.data());
  std::vector<void*> outputs(members);
  for (int64_t i = 0; i < members; ++i) outputs[i] = &c[i * kSide];
  std::vector<gemm8_group> groups(members / members_per_group);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    groups[i] = {.desc = &desc,
                 .count = members_per_group,
                 .a = inputs.data(),
                 .c = &outputs[i * members_per_group]};
  }
  measure([&] { throw_on_error(gemm8_matmul_groups(groups.data(), std::ssize(groups), nullptr)); });
}

// The tasks run one after another, so the time is the sum of their work.
void found_scale(int64_t tasks, const Measure& measure) {
  constexpr int64_t kRows = 4096, kColumns = 256, kDepth = 1024;
  const Buffer a = random_values(kRows * kDepth, GEMM8_F32, Fill::bell, 1);
  const Buffer b = random_values(kDepth * kColumns, GEMM8_S8, Fill::bell, 2);
  const Packed weights = Packed::pack(kDepth, kColumns, row_major(b.as<int8_t>().data()));
  std::vector<float> c(kRows * kColumns);
  Matmul desc(kRows, row_major(a.as<float>().data()), weights, row_major(c.data()));
  desc.a_quantization = {GEMM8_RANGE_SYMMETRIC, GEMM8_SCALAR};
  Context context;
  context.num_threads = static_cast<int32_t>(tasks);
  context.parallel_for = [](void*, int32_t count, void (*task)(void*, int32_t), void* data) {
    for (int32_t i = 0; i < count; ++i) task(data, i);
  };
  measure([&] { desc.run(context); });
}

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// `with_call` sets up a call of some size, and hands it to its second argument.
void print_row(const char* name, int64_t size,
               const std::function<void(int64_t, const Measure&)>& with_call) {
  std::printf("| %s |", name);
  for (const int64_t count : {size, 10 * size}) {
    const auto figure_of = [&](double (*measure)(const Run&)) {
      return in_new_process([&] {
        double figure = 0;
        with_call(count, [&](const Run& call) { figure = measure(call); });
        return figure;
      });
    };
    const double milliseconds = figure_of([](const Run& call) {
      Stopwatch watch(call);
      watch.take_turn(0.3);
      return 1e3 * watch.turns().back();
    });
    const double mib = figure_of([](const Run& call) {
      const double before = peak_mib();
      call();
      return peak_mib() - before;
    });
    std::printf(" %ld | %.2f | %.1f |", count, milliseconds, mib);
  }
  std::puts("");
}

void print_all() {
  throw_on_error(gemm8_set_num_threads(1));
  std::puts("The best time on one thread, and the first call's growth in resident memory:\n");
  std::puts("| what grows | count | ms | MiB | count | ms | MiB |\n|---|--:|--:|--:|--:|--:|--:|");
  print_row("members of one group", 1'000,
            [](int64_t count, const Measure& measure) { side_by_side(count, count, measure); });
  print_row("groups of one member", 10'000,
            [](int64_t count, const Measure& measure) { side_by_side(count, 1, measure); });
  print_row("tasks that share a found scale", 6, found_scale);
}

}  // namespace
}  // namespace gemm8::bench

int main() try { gemm8::bench::print_all(); } catch (const std::exception& error) {
  std::fprintf(stderr, "gemm8_growth: %s\n", error.what());
  return 2;
}
