#include "src/execute/shared_scales.hpp"

#include "src/base/float_mode.hpp"

namespace gemm8::detail {
namespace {

// Each member's rows are cut into `slices`, and each slice is one task.
struct Scan {
  const Job& job;
  int64_t slices;
  std::array<Extent, SharedScales::kMostMembers> extents;

  void run(int64_t task) {
    const int64_t m = job.shape.m, slice = task % slices;
    const int64_t first = m * slice / slices, end = m * (slice + 1) / slices;
    const View a = job.member(task / slices)[kA];
    extents[task] = find_extent(a.from(job.shape.k == 0 ? 0 : first, 0), end - first, job.shape.k,
                                job.schedule.pass_isa);
  }
};

}  // namespace

void SharedScales::find(Job& job, const Execution& execution) {
  const Shape& shape = job.shape;
  const double values = static_cast<double>(shape.count * shape.m) * static_cast<double>(shape.k);
  const double nanoseconds = values / tuning::kFloatsScanned;
  const int threads =
      useful_threads(nanoseconds, std::min(job.schedule.partition.tasks, kMostMembers));
  Scan scan{job, std::clamp<int64_t>(threads / shape.count, 1, shape.m), {}};
  const auto tasks = static_cast<int>(shape.count * scan.slices);
  if (threads == 1) {
    for (int task = 0; task < tasks; ++task) scan.run(task);
  } else {
    const auto work = [](void* data, int32_t task) {
      const DefaultFloatMode float_mode;
      static_cast<Scan*>(data)->run(task);
    };
    parallel_for(execution,
                 {tasks, work, &scan, static_cast<int64_t>(std::min(nanoseconds, 1e15))});
  }
  for (int64_t member = 0; member < shape.count; ++member) {
    Extent extent;
    for (int64_t slice = 0; slice < scan.slices; ++slice) {
      extent = join(extent, scan.extents[member * scan.slices + slice]);
    }
    quantizers_[member] = quantizer_for(extent, job.problem.a_quantization.range);
  }
  job.a_quantizers = quantizers_.data();
}

}  // namespace gemm8::detail
