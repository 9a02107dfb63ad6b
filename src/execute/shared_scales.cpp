#include "src/execute/shared_scales.hpp"

#include "src/base/float_mode.hpp"

namespace gemm8::detail {
namespace {

// Each scaled part's rows are cut into `slices`, and each slice is one task.
struct Scan {
  const Job& job;
  int64_t slices;
  std::array<Extent, SharedScales::kMostParts> extents;

  void run(int64_t task) {
    const auto [values, rows, columns] = job.scaled_part(task / slices);
    const int64_t slice = task % slices;
    const int64_t first = rows * slice / slices, end = rows * (slice + 1) / slices;
    extents[task] = find_extent(values.from(columns == 0 ? 0 : first, 0), end - first, columns,
                                job.schedule.pass_isa);
  }
};

}  // namespace

void SharedScales::find(Job& job, const Execution& execution) {
  const int64_t parts = job.scaled_parts();
  const auto [values, rows, columns] = job.scaled_part(0);
  const double nanoseconds =
      static_cast<double>(parts * rows) * static_cast<double>(columns) / tuning::kFloatsScanned;
  const int threads =
      useful_threads(nanoseconds, std::min(job.schedule.partition.tasks, kMostParts));
  Scan scan{job, std::max<int64_t>(std::min(threads / parts, rows), 1), {}};
  const auto tasks = static_cast<int>(parts * scan.slices);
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
  for (int64_t part = 0; part < parts; ++part) {
    Extent extent;
    for (int64_t slice = 0; slice < scan.slices; ++slice) {
      extent = join(extent, scan.extents[part * scan.slices + slice]);
    }
    quantizers_[part] = quantizer_for(extent, job.problem.a_quantization.range);
  }
  job.a_quantizers = quantizers_.data();
}

}  // namespace gemm8::detail
