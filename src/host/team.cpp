#include "src/host/team.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>

#include "src/host/handover.hpp"
#include "src/host/openmp.hpp"
#include "src/host/settings.hpp"
#include "src/host/team_rules.hpp"
#include "src/host/threads.hpp"
#include "src/os/affinity.hpp"
#include "src/os/memory.hpp"
#include "src/os/process.hpp"

namespace gemm8::detail {
namespace {

struct Caller {
  WakeRule wake_rule;
  CallerCount callers;
  bool has_led_a_team = false;
};

thread_local constinit Caller this_caller;
alignas(kCacheLineBytes) constinit std::atomic<int> callers_now = 0;

[[gnu::constructor]] void forget_callers_at_fork() {
  on_fork(nullptr, nullptr, [] { callers_now = 0; });
}

// One for each factor of four from 4 us up, so that the gains of long calls hide no loss of short
// ones. The process shares them, since a thread may not live long enough to learn.
TeamAccount& account_for(int64_t nanoseconds) {
  static constinit std::array<TeamAccount, 8> accounts;
  const size_t index = std::bit_width(static_cast<uint64_t>(nanoseconds) >> 11) / 2;
  return accounts[std::min(index, accounts.size() - 1)];
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void run_alone(const Tasks& tasks) {
  for (int index = 0; index < tasks.count; ++index) tasks.run(tasks.data, index);
}

// One parallel region, with however many threads the runtime grants.
class Region {
 public:
  Region(const OpenMp& openmp, const Tasks& tasks) : openmp_(openmp), tasks_(tasks) {}

  void run(int threads) {
    if (openmp_.was_opened_here && !this_caller.has_led_a_team) return run_first(threads);
    const auto member = [](void* self) {
      Region& region = *static_cast<Region*>(self);
      region.start_.take();
      region.work();
      region.end_.give();
    };
    start_.give();
    openmp_.parallel(member, this, threads, 0);
    end_.take();
  }

  int64_t callers_time() const { return callers_time_; }
  // The threads that had a task.
  int members() const { return members_; }

 private:
  // Under OMP_PROC_BIND a runtime pins each thread that leads a team for the first time. A host
  // that has no OpenMP of its own does not expect that.
  [[gnu::noinline]] void run_first(int threads) {
    const KeptAffinity kept;
    this_caller.has_led_a_team = true;
    run(threads);
  }

  // A thread starts with the task of its own number, and further ones go to whichever is free.
  void work() {
    const int thread = openmp_.get_thread_num();
    const int threads = openmp_.get_num_threads();
    const int64_t start = thread == 0 ? now() : 0;
    for (int index = thread; index < tasks_.count;) {
      tasks_.run(tasks_.data, index);
      if (tasks_.count <= threads) break;
      index = threads + further_tasks_.fetch_add(1, std::memory_order_relaxed);
    }
    if (thread != 0) return;
    callers_time_ = now() - start;
    members_ = std::min(threads, tasks_.count);
  }

  const OpenMp& openmp_;
  const Tasks tasks_;
  Handover start_, end_;
  alignas(kCacheLineBytes) std::atomic<int> further_tasks_ = 0;
  int64_t callers_time_ = 0;
  int members_ = 1;
};

// The runtime, if it can start a team here. Lowers `threads` to what the host allows.
const OpenMp* runtime_for(int& threads, bool follows_openmp) {
  const OpenMp* openmp = threads > 1 ? find_or_open_openmp() : nullptr;
  if (openmp == nullptr || openmp->in_parallel() != 0) return nullptr;
  if (follows_openmp) threads = std::min(threads, openmp->get_max_threads());
  return threads > 1 ? openmp : nullptr;
}

void run_on_threads_that_help(const Tasks& tasks, int threads, bool follows_openmp) {
  Caller& caller = this_caller;
  TeamAccount& account = account_for(tasks.nanoseconds);
  const int64_t start = now();
  const int callers =
      caller.callers.update(start, callers_now.fetch_add(1, std::memory_order_relaxed) + 1);
  const int wanted = callers <= 1 ? threads : std::clamp(usable_cpus() / callers, 1, threads);
  const int allowed = std::min(wanted, account.most_threads());
  int team = caller.wake_rule.allows_team(start, tasks.nanoseconds) ? allowed : 1;

  if (const OpenMp* openmp = runtime_for(team, follows_openmp)) {
    Region region(*openmp, tasks);
    region.run(team);
    const int64_t end = now();
    const int64_t waited = end - start - region.callers_time();
    const int64_t saved = time_saved(region.members(), region.callers_time(), waited);
    caller.wake_rule.record_team(end, waited);
    account.record(team < allowed ? team : wanted, team, end - start, saved);
  } else {
    run_alone(tasks);
    const int64_t end = now();
    caller.wake_rule.record_alone(start, end);
    if (allowed == 1) account.record(wanted, 1, end - start, 0);
  }
  callers_now.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace

void run_on_default_threads(const Tasks& tasks, int most_threads, bool follows_openmp) {
  // GCC's runtime ends the workers that a smaller team leaves out, and starts new ones for the
  // next large team. Idle members cost far less, so the number of tasks does not size the team.
  int threads = std::min(most_threads, std::max(tasks.count, default_threads()));
  if (settings().dynamic) return run_on_threads_that_help(tasks, threads, follows_openmp);
  const OpenMp* openmp = runtime_for(threads, follows_openmp);
  openmp != nullptr ? Region(*openmp, tasks).run(threads) : run_alone(tasks);
}

}  // namespace gemm8::detail
