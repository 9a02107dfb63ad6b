#include "dynamic_range.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace gemm8::ort {
namespace {

constexpr int64_t kLeastFloatsPerTask = 1 << 15;
constexpr int32_t kMostTasks = 32;

// The bits of floats, compared as integers: signed to find the greatest, and unsigned to find the
// most negative. A NaN lies beyond the infinity of its sign, so one pass finds those too.
struct Ends {
  int32_t high = 0;
  uint32_t low = std::bit_cast<uint32_t>(-0.F);
};

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
Ends find_ends(const float* values, int64_t count) {
  auto [high, low] = Ends();
  for (int64_t i = 0; i < count; ++i) {
    high = std::max(high, std::bit_cast<int32_t>(values[i]));
    low = std::max(low, std::bit_cast<uint32_t>(values[i]));
  }
  return {high, low};
}

struct Scan {
  const float* values;
  int64_t count;
  int32_t tasks;
  std::array<Ends, kMostTasks> parts;

  static void run(void* data, int32_t task) {
    Scan& scan = *static_cast<Scan*>(data);
    const int64_t first = scan.count * task / scan.tasks,
                  end = scan.count * (task + 1) / scan.tasks;
    scan.parts[task] = find_ends(scan.values + first, end - first);
  }
};

}  // namespace

DynamicRange find_range(const Tensor& floats, const Context& context) {
  const auto tasks = static_cast<int32_t>(std::clamp<int64_t>(
      floats.size() / kLeastFloatsPerTask, 1, std::min(context.num_threads, kMostTasks)));
  Scan scan{static_cast<const float*>(floats.data), floats.size(), tasks};
  tasks == 1 ? Scan::run(&scan, 0)
             : context.parallel_for(context.user_data, tasks, Scan::run, &scan);
  const std::array ends = {
      std::bit_cast<float>(std::ranges::max(scan.parts, {}, &Ends::low).low),
      std::bit_cast<float>(std::ranges::max(scan.parts, {}, &Ends::high).high)};
  if (std::isunordered(ends[0], ends[1])) return {.has_nan = true};
  if (std::isinf(ends[0]) || std::isinf(ends[1])) return {std::numeric_limits<float>::quiet_NaN()};
  DynamicRange range;
  const gemm8_matrix row = row_major(ends.data());
  throw_on_error(gemm8_find_quantization(1, ends.size(), &row, GEMM8_RANGE_ASYMMETRIC, GEMM8_SCALAR,
                                         &range.scale, &range.zero_point));
  return range;
}

}  // namespace gemm8::ort
