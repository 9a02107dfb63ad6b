// Groups of products, each with its own shape and its own pointers.
#include <optional>

#include "src/api/call.hpp"
#include "src/execute/report.hpp"
#include "src/execute/shared_scales.hpp"
#include "src/host/workspace.hpp"
#include "src/planner/choice.hpp"
#include "src/planner/shape_of.hpp"
#include "src/problem/aliasing.hpp"
#include "src/problem/groups.hpp"
#include "src/problem/member_aliasing.hpp"
#include "src/problem/validate.hpp"

using namespace gemm8::detail;

namespace {

bool is_alike(const gemm8_packed& a, const gemm8_packed& b) {
  return a.k == b.k && a.n == b.n && a.type == b.type && a.grouping == b.grouping &&
         !a.scales == !b.scales && !a.zero_points == !b.zero_points && !a.bias == !b.bias;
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

double estimate_cost(const Problem& problem, const Machine& machine) {
  if (problem.is_empty(problem.m)) return 0;
  const Shape shape = shape_of(problem, problem.m);
  return estimate_nanoseconds(shape, choose_family(shape, machine));
}

void check_members(const Job& job, MemberAliasing& aliasing) {
  if (job.problem.k > 0) check_pointer(job.pointers.a, "a group's a");
  check_pointer(job.pointers.c, "a group's c");
  for (int64_t i = 0; i < job.problem.batch.count; ++i) {
    const Member member = job.member(i);
    check_operands(job.problem, member, job.shape.m, Batch());
    check_zero_points_with_groups(job.problem, member, 0, job.shape.m);
    aliasing.add(job.problem, member);
  }
}

// A described and planned group takes kilobytes, so a call holds only some at a time: a round.
// It first goes through all the rounds to validate them and to get their kernels and memory. So
// nothing can fail when it goes through them again to run them.
class Groups {
 public:
  Groups(const gemm8_group* groups, int64_t count) {
    if (check_dimension(count, "group_count") > 0)
      groups_ = {&check_pointer(groups, "groups"), static_cast<size_t>(count)};
    const size_t held = std::min(groups_.size(), kGroupsPerRound);
    problems_ = std::make_unique_for_overwrite<std::optional<Problem>[]>(held);
    recipes_.reserve(held);
    jobs_.reserve(held);
  }

  size_t workspace_size(const Machine& machine) {
    size_t bytes = 0;
    for (size_t round = 0; round < round_count(); ++round) {
      plan(round, machine, [](size_t, const Problem&, const Shape& shape, const Machine& share) {
        return Recipe(shape, share);
      });
      bytes = std::max(bytes, scratch_bytes(jobs_, threads_));
    }
    return Workspace::size_to_supply(bytes);
  }

  void run(Execution execution) {
    const Needs needs = validate(execution.machine);
    if (needs.threads == 0) return report_empty_call(execution);
    const auto scales = std::make_unique_for_overwrite<std::optional<SharedScales>[]>(needs.scales);
    const Workspace workspace(execution, needs.scratch_bytes);
    execution.workspace = workspace.data();
    execution.workspace_size = Workspace::size_to_supply(needs.scratch_bytes);

    // Backwards: the last round is still held, and the report is to be of the first group.
    for (size_t round = round_count(); round-- > 0;) {
      if (round + 1 < round_count()) {
        plan(round, execution.machine,
             [&](size_t group, const Problem&, const Shape& shape, const Machine& share) {
               return book_of_group_[group]->find(shape, share);
             });
      }
      std::optional<SharedScales>* next_scales = scales.get();
      for (Job& job : jobs_) {
        if (SharedScales::are_needed(job)) (next_scales++)->emplace(job, execution);
      }
      if (!jobs_.empty()) run_jobs(jobs_, threads_, execution);
    }
    latest_call.threads = needs.threads;
    latest_call.workspace_bytes = execution.workspace_size;
  }

  void log(double seconds) const {
    for (const gemm8_group& group : groups_) {
      if (group.count > 0) log_call(group, last_call(), seconds);
    }
  }

 private:
  static constexpr size_t kGroupsPerRound = 128;
  // Older books are not searched, so that the time stays linear if every group needs other kernels.
  static constexpr size_t kBooksSearched = 64;

  // The most of each that any round needs.
  struct Needs {
    int threads = 0;
    size_t scratch_bytes = 0;
    size_t scales = 0;
  };

  size_t round_count() const { return (groups_.size() + kGroupsPerRound - 1) / kGroupsPerRound; }

  RecipeBook* find_book(const Problem& problem) {
    const auto latest = std::span(books_).last(std::min(books_.size(), kBooksSearched));
    const auto found = std::find_if(latest.rbegin(), latest.rend(),
                                    [&](const auto& book) { return book->serves(problem); });
    return (found != latest.rend() ? *found : books_.emplace_back(RecipeBook::recent(problem)))
        .get();
  }

  Needs validate(const Machine& machine) {
    Needs needs;
    MemberAliasing aliasing;
    book_of_group_.resize(groups_.size());
    for (size_t round = 0; round < round_count(); ++round) {
      plan(round, machine,
           [&](size_t group, const Problem& problem, const Shape& shape, const Machine& share) {
             book_of_group_[group] = find_book(problem);
             return book_of_group_[group]->find(shape, share);
           });
      for (const Job& job : jobs_) check_members(job, aliasing);
      needs = {
          std::max(needs.threads, threads_),
          std::max(needs.scratch_bytes, scratch_bytes(jobs_, threads_)),
          std::max<size_t>(needs.scales, std::ranges::count_if(jobs_, SharedScales::are_needed))};
    }
    aliasing.check();
    return needs;
  }

  // Each group is cut for its share of the threads, twice over so that the last tasks even out.
  template <class FindRecipe>
  void plan(size_t round, const Machine& machine, FindRecipe&& find_recipe) {
    const size_t first = round * kGroupsPerRound;
    const size_t count = std::min(groups_.size() - first, kGroupsPerRound);
    jobs_.clear();
    recipes_.clear();
    std::array<double, kGroupsPerRound> costs;
    double total = 0;
    for (size_t i = 0; i < count; ++i) {
      describe_group(groups_[first + i], problems_[i].emplace());
      costs[i] = estimate_cost(*problems_[i], machine);
      total += costs[i];
    }
    const int most = useful_threads(total, machine.threads);
    int64_t tasks = 0;
    for (size_t i = 0; i < count; ++i) {
      const Problem& problem = *problems_[i];
      const gemm8_group& group = groups_[first + i];
      if (problem.is_empty(problem.m)) continue;
      Machine share = machine;
      share.threads = std::min(most, 1 + static_cast<int>(2 * most * costs[i] / total));
      recipes_.push_back(find_recipe(first + i, problem, shape_of(problem, problem.m), share));
      jobs_.emplace_back(problem, recipes_.back()).pointers = {group.a, group.b, group.packed_b,
                                                               group.c};
      tasks += jobs_.back().schedule.partition.tasks;
    }
    threads_ = static_cast<int>(std::min<int64_t>(most, tasks));
  }

  std::span<const gemm8_group> groups_;
  std::vector<std::shared_ptr<RecipeBook>> books_;
  std::vector<RecipeBook*> book_of_group_;

  // Of the round that is held. Jobs refer into the other two, which therefore never grow.
  std::unique_ptr<std::optional<Problem>[]> problems_;
  std::vector<Recipe> recipes_;
  std::vector<Job> jobs_;
  int threads_ = 0;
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
    const size_t size = Groups(groups, group_count).workspace_size(machine_for_workspace(context));
    check_pointer(bytes, "bytes") = size;
  });
}
