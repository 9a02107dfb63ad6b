// When the default threads are worth using. These rules read no clock, so tests can play any host.
//
// A team is a caller with its OpenMP workers. The caller cannot return until every worker has run,
// so a worker that is asleep, or whose CPU another thread has taken, can cost it milliseconds.
// All times are in nanoseconds.
#pragma once

#include <atomic>
#include <cstdint>

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// What a team saved, from the time that its caller spent in its tasks and outside them. A large
// team is judged against one of a quarter of its size, since it would beat one thread even when
// doing badly.
int64_t time_saved(int members, int64_t worked, int64_t waited);

// The time that teams have saved or lost on calls of about one size, kept as a balance. A loss
// that overdraws it halves the team. The team doubles again when the calls that follow have repaid
// the debt, from an allowance of a small share of their time. So that share bounds the mean loss.
// Threads may share an account; a race can only delay a change of size.
class TeamAccount {
 public:
  static constexpr int64_t kAllowanceDivisor = 16;
  // Enough for a new trial to survive the waking of its workers.
  static constexpr int64_t kTrialBalance = 500'000;
  // Enough to ride out a worker's loss of one time slice. More would delay the answer to new load.
  static constexpr int64_t kMostBalance = 8'000'000;
  // About what GCC's idle workers burn before they sleep.
  static constexpr int64_t kSpinTime = 10'000'000;

  int most_threads() const { return most_threads_.load(std::memory_order_relaxed); }

  // A call that could have used `wanted` threads ran on `team`. `saved` is negative for a loss.
  void record(int wanted, int team, int64_t elapsed, int64_t saved);

 private:
  std::atomic<int64_t> balance_ = kTrialBalance;
  std::atomic<int> most_threads_ = GEMM8_MAX_THREADS;
  // The first debt, and the first after a full balance, is mostly forgiven. It is likely to come
  // from starting the workers, or from a passing load.
  std::atomic<bool> is_trusted_ = true;
};

// Whether one caller's workers are likely to be asleep, and whether to wake them. A burst is a run
// of calls with no long pause in it. Its calls run alone until it has done enough work for the
// cost of waking to be a small share of that.
class WakeRule {
 public:
  // GCC's workers spin for at least this long before they sleep.
  static constexpr int64_t kLongPause = 1'000'000;
  static constexpr int64_t kWorkPerWakeCost = 4;
  // Longer delays come from a lack of CPUs, which is TeamAccount's concern.
  static constexpr int64_t kMostWakeCost = 500'000;

  // Starts a call that would take about `work` on one thread.
  bool allows_team(int64_t now, int64_t work);
  void record_alone(int64_t start, int64_t end);
  // `waited` is the time that the caller spent outside its tasks.
  void record_team(int64_t end, int64_t waited);

 private:
  int64_t last_end_ = -kLongPause;
  int64_t work_of_burst_ = 0;
  int64_t wake_cost_ = kMostWakeCost / 2;
  bool are_workers_awake_ = false;
};

// How many threads have lately been in calls at once. It falls slowly, because GCC's runtime ends
// and starts workers whenever a team changes its size.
class CallerCount {
 public:
  static constexpr int64_t kMemory = 50'000'000;

  int update(int64_t now, int callers_now);

 private:
  int64_t seen_at_ = 0;
  int most_ = 1;
};

}  // namespace gemm8::detail
