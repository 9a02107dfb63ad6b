#include "src/execute/tasks.hpp"

#include <atomic>

#include "src/base/float_mode.hpp"
#include "src/execute/blocks.hpp"
#include "src/execute/report.hpp"
#include "src/execute/shared_scales.hpp"
#include "src/execute/wide.hpp"
#include "src/host/workspace.hpp"
#include "src/planner/choice.hpp"
#include "src/problem/aliasing.hpp"
#include "src/problem/convolution.hpp"
#include "src/problem/groups.hpp"

namespace gemm8::detail {
namespace {

class Team {
 public:
  Team(std::span<const Job> jobs, int threads, std::byte* workspace)
      : jobs_(jobs),
        threads_(threads),
        workspace_(workspace),
        share_bytes_(scratch_bytes(jobs, 1)),
        next_task_(threads),
        shares_blocks_(jobs.size() == 1 && jobs[0].schedule.partition.shares_blocks) {
    if (shares_blocks_)
      std::fill_n(next_blocks_.begin(), jobs[0].schedule.partition.tasks, BlockQueue::kClosed);
  }

  // A thread starts with the task of its own number, so that in repeated calls it meets the same
  // weights again. Further tasks go to whichever is free.
  void work(int thread) {
    const Scratch scratch{workspace_ + thread * share_bytes_};
    int64_t task = thread;
    int64_t first_task = 0;
    for (const Job& job : jobs_) {
      const int64_t end = first_task + job.schedule.partition.tasks;
      while (task < end) {
        run_task(job, task - first_task, scratch);
        task = threads_ == 1 ? task + 1 : next_task_.fetch_add(1, std::memory_order_relaxed);
      }
      first_task = end;
    }
    if (shares_blocks_) help_others(thread, scratch);
  }

  bool went_wide() const { return went_wide_.load(std::memory_order_relaxed); }

 private:
  void run_task(const Job& job, int64_t task, Scratch scratch) {
    const Partition& partition = job.schedule.partition;
    const int parts = partition.parts();
    const int64_t end = partition.first_region(job.shape.count, task + 1);
    for (int64_t index = partition.first_region(job.shape.count, task); index < end; ++index) {
      const Region region = region_of(job.schedule, job.shape.m, job.problem.n,
                                      parts == 1 ? 0 : static_cast<int>(index % parts));
      const Member member = job.member(parts == 1 ? index : index / parts);
      if (job.problem.may_be_wide && needs_wide_sums(job, member, region)) {
        went_wide_.store(true, std::memory_order_relaxed);
        run_wide(job, member, region, scratch);
        continue;
      }
      BlockQueue queue = shares_blocks_ ? BlockQueue(next_blocks_[task]) : BlockQueue();
      queue.open();
      run_blocks(job, member, region, queue, scratch);
      queue.close();
    }
  }

  void help_others(int thread, Scratch scratch) {
    const Job& job = jobs_[0];
    const int tasks = job.schedule.partition.tasks;
    for (int distance = 1; distance < tasks; ++distance) {
      const int task = (thread + distance) % tasks;
      const BlockQueue queue(next_blocks_[task]);
      if (!queue.is_open()) continue;
      const Region region = region_of(job.schedule, job.shape.m, job.problem.n, task);
      run_blocks(job, job.member(0), region, queue, scratch);
    }
  }

  std::span<const Job> jobs_;
  int threads_;
  std::byte* workspace_;
  size_t share_bytes_;
  std::atomic<int64_t> next_task_;
  std::atomic<bool> went_wide_ = false;
  bool shares_blocks_;
  std::array<int64_t, GEMM8_MAX_THREADS> next_blocks_;  // of each task's queue
};

}  // namespace

size_t scratch_bytes(std::span<const Job> jobs, int threads) {
  int64_t most = 0;
  for (const Job& job : jobs) most = std::max(most, job.scratch.bytes);
  return most * threads;
}

void run_jobs(std::span<const Job> jobs, int threads, const Execution& execution) {
  const size_t bytes = scratch_bytes(jobs, threads);
  const Workspace workspace(execution, bytes);
  Team team(jobs, threads, workspace.data());
  if (threads == 1) {
    team.work(0);
  } else {
    const auto work = [](void* data, int32_t index) {
      const DefaultFloatMode float_mode;
      static_cast<Team*>(data)->work(index);
    };
    double nanoseconds = 0;
    for (const Job& job : jobs) {
      nanoseconds += estimate_nanoseconds(job.shape, {job.schedule.family, job.schedule.isa});
    }
    parallel_for(execution,
                 {threads, work, &team, static_cast<int64_t>(std::min(nanoseconds, 1e15))});
  }
  latest_call = report_of(jobs.front(), execution.machine.isa, threads, bytes);
  if (team.went_wide()) latest_call.method = "wide";
}

void run_job(Job job, const Execution& execution) {
  const Problem& problem = job.problem;
  check_padding_value(problem);
  check_operands(problem, job.member(0), job.shape.m, problem.batch);
  for (int64_t i = 0; problem.groups.a_has_zero_points && i < job.shape.count; ++i) {
    check_zero_points_with_groups(problem, job.member(i), 0, job.shape.m);
  }
  const SharedScales scales(job, execution);
  run_jobs({&job, 1}, job.schedule.partition.tasks, execution);
}

void report_empty_call(const Execution& execution) {
  latest_call = empty_report(execution.machine.isa);
}

const gemm8_call_info& last_call() { return latest_call; }

}  // namespace gemm8::detail
