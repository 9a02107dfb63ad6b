#include "src/host/team_rules.hpp"

#include <algorithm>
#include <cassert>

namespace gemm8::detail {

int64_t time_saved(int members, int64_t worked, int64_t waited) {
  // Each worker is taken to have done a little less than the caller, which helps the late ones.
  return worked * std::min(members - 1, 3) * 7 / 8 - waited;
}

void TeamAccount::record(int wanted, int team, int64_t elapsed, int64_t saved) {
  assert(team >= 1 && team <= wanted);
  constexpr auto kRelaxed = std::memory_order_relaxed;
  // What a smaller team saves says nothing for a larger one, so it pays for no trial.
  const bool is_reduced = team < wanted;
  const int64_t income = elapsed / kAllowanceDivisor + (is_reduced && saved > 0 ? 0 : saved);
  const int64_t room = std::max(kMostBalance, elapsed) - balance_.load(kRelaxed);
  if (room <= 0 && income >= 0 && !is_reduced) return;
  const int64_t change = std::min(income, room);
  const int64_t balance = balance_.fetch_add(change, kRelaxed) + change;
  if (balance >= kMostBalance) is_trusted_.store(true, kRelaxed);
  if (balance < 0 && income < 0) {
    if (is_trusted_.exchange(false, kRelaxed)) {
      balance_.store(std::max(balance, -kTrialBalance), kRelaxed);
    } else {
      // The workers that are left out spin for a while yet, often on a CPU that the caller needs.
      balance_.fetch_sub(std::min(-2 * income, kSpinTime), kRelaxed);
    }
    most_threads_.store(std::max(1, team / 2), kRelaxed);
  } else if (is_reduced && balance >= kTrialBalance) {
    most_threads_.store(2 * team < wanted ? 2 * team : GEMM8_MAX_THREADS, kRelaxed);
  }
}

bool WakeRule::allows_team(int64_t now, int64_t work) {
  if (now - last_end_ >= kLongPause) {
    are_workers_awake_ = false;
    work_of_burst_ = 0;
  }
  return are_workers_awake_ || work_of_burst_ + work >= kWorkPerWakeCost * wake_cost_;
}

void WakeRule::record_alone(int64_t start, int64_t end) {
  // Only a wake can measure its cost, so a high figure must wear off by itself.
  constexpr int64_t kWearDivisor = 256;
  if (!are_workers_awake_) wake_cost_ -= std::min(wake_cost_, end - start) / kWearDivisor;
  work_of_burst_ += end - start;
  last_end_ = end;
}

void WakeRule::record_team(int64_t end, int64_t waited) {
  // It rises at once and falls slowly, since the slow wakes make the mean.
  const int64_t cost = std::min(waited, kMostWakeCost);
  if (!are_workers_awake_) wake_cost_ = std::max(cost, (3 * wake_cost_ + cost) / 4);
  are_workers_awake_ = true;
  last_end_ = end;
}

int CallerCount::update(int64_t now, int callers_now) {
  if (callers_now >= most_ || now - seen_at_ > kMemory) {
    most_ = callers_now;
    seen_at_ = now;
  }
  return most_;
}

}  // namespace gemm8::detail
