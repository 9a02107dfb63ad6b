// Groups of products, each with its own shape and its own pointers.
#include <deque>

#include "src/api/call.hpp"
#include "src/execute/shared_scales.hpp"
#include "src/host/workspace.hpp"
#include "src/planner/choice.hpp"
#include "src/planner/shape_of.hpp"
#include "src/problem/aliasing.hpp"
#include "src/problem/validate.hpp"

using namespace gemm8::detail;

namespace {

bool is_alike(const gemm8_packed& a, const gemm8_packed& b) {
  return a.k == b.k && a.n == b.n && a.type == b.type && !a.scales == !b.scales &&
         !a.zero_points == !b.zero_points && !a.bias == !b.bias;
}

// A group is a batch of one dimension, whose A, B and C do not move by strides.
void describe_group(const gemm8_group& group, Problem& problem) {
  gemm8_matmul_desc desc = *Sized(group.desc, "a group's desc");
  if (group.reserved[0] != nullptr || group.reserved[1] != nullptr) {
    fail(GEMM8_UNSUPPORTED, "a group's reserved is for a later version; it must be NULL");
  }
  check_range(desc.batch_rank, 0, 0, "batch_rank, in a group,");
  if (group.b != nullptr && group.packed_b != nullptr) {
    fail(GEMM8_INVALID_ARGUMENT, "a group's b and packed_b are both set");
  }
  const int64_t count = check_dimension(group.count, "a group's count");
  desc.a.batch_strides = desc.c.batch_strides = desc.b.batch_strides = nullptr;
  if (group.b != nullptr) desc.packed_b = nullptr;
  if (group.packed_b != nullptr && count == 0) return;
  if (group.packed_b != nullptr) {
    desc.b.data = nullptr;
    desc.packed_b = &check_pointer(group.packed_b[0], "a member's packed_b");
  }
  describe(desc, problem);
  problem.batch.dims.push_back(count);
  problem.batch.count = count;
  check_batch_strides(problem);
  for (int64_t i = 1; group.packed_b != nullptr && i < count; ++i) {
    if (!is_alike(check_pointer(group.packed_b[i], "a member's packed_b"), *desc.packed_b)) {
      fail(GEMM8_INVALID_ARGUMENT,
           "packed_b[%ld] differs from packed_b[0] in shape, type or sections", i);
    }
  }
}

class Groups {
 public:
  Groups(const gemm8_group* groups, int64_t count) {
    if (check_dimension(count, "group_count") > 0)
      groups_ = {&check_pointer(groups, "groups"), static_cast<size_t>(count)};
    problems_.resize(groups_.size());
    for (size_t i = 0; i < groups_.size(); ++i) describe_group(groups_[i], problems_[i]);
  }

  // Each group is cut for its share of the threads, twice over so that the last tasks even out.
  void plan(const Machine& machine, bool makes_kernels) {
    const auto cost_of = [&](const Problem& problem) {
      if (problem.is_empty(problem.m)) return 0.0;
      const Shape shape = shape_of(problem, problem.m);
      return estimate_nanoseconds(shape, choose_family(shape, machine));
    };
    double total = 0;
    for (const Problem& problem : problems_) total += cost_of(problem);
    const int most = useful_threads(total, machine.threads);
    int64_t tasks = 0;
    jobs_.clear();
    recipes_.clear();
    for (size_t i = 0; i < groups_.size(); ++i) {
      const Problem& problem = problems_[i];
      const gemm8_group& group = groups_[i];
      if (problem.is_empty(problem.m)) continue;
      Machine share = machine;
      share.threads = std::min(most, 1 + static_cast<int>(2 * most * cost_of(problem) / total));
      const Shape shape = shape_of(problem, problem.m);
      if (makes_kernels) books_.push_back(RecipeBook::recent(problem));
      recipes_.push_back(makes_kernels ? books_.back()->find(shape, share) : Recipe(shape, share));
      jobs_.emplace_back(problem, recipes_.back()).pointers = {group.a, group.b, group.packed_b,
                                                               group.c};
      tasks += jobs_.back().schedule.partition.tasks;
    }
    threads_ = static_cast<int>(std::min<int64_t>(most, tasks));
  }

  size_t workspace_size() const {
    return Workspace::size_to_supply(scratch_bytes(jobs_, threads_));
  }

  void run(const Execution& execution) {
    plan(execution.machine, true);
    if (jobs_.empty()) return report_empty_call(execution);
    MemberAliasing aliasing;
    for (const Job& job : jobs_) {
      if (job.problem.k > 0) check_pointer(job.pointers.a, "a group's a");
      check_pointer(job.pointers.c, "a group's c");
      for (int64_t i = 0; i < job.problem.batch.count; ++i) {
        const Member member = job.member(i);
        check_operands(job.problem, member, job.shape.m, Batch());
        aliasing.add(job.problem, member, i == 0);
      }
    }
    aliasing.check();
    std::forward_list<SharedScales> scales;
    for (Job& job : jobs_) {
      if (SharedScales::are_needed(job)) scales.emplace_front(job, execution);
    }
    run_jobs(jobs_, threads_, execution);
  }

  void log(double seconds) const {
    for (const gemm8_group& group : groups_) {
      if (group.count > 0) log_call(group, last_call(), seconds);
    }
  }

 private:
  std::span<const gemm8_group> groups_;
  std::deque<Problem> problems_;
  std::vector<std::shared_ptr<RecipeBook>> books_;
  std::deque<Recipe> recipes_;
  std::vector<Job> jobs_;
  int threads_ = 1;
};

}  // namespace

gemm8_status gemm8_matmul_groups(const gemm8_group* groups, int64_t group_count,
                                 const gemm8_context* context) {
  return guarded([&] {
    Groups all(groups, group_count);
    run_and_log(
        [&] { with_execution(context, [&](const Execution& execution) { all.run(execution); }); },
        [&](double seconds) { all.log(seconds); });
  });
}

gemm8_status gemm8_matmul_groups_workspace_size(const gemm8_group* groups, int64_t group_count,
                                                const gemm8_context* context, size_t* bytes) {
  return guarded([&] {
    Groups all(groups, group_count);
    all.plan(resolve_execution(context).machine, false);
    check_pointer(bytes, "bytes") = all.workspace_size();
  });
}
