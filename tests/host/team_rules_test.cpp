// The rules that size a team, played against made-up hosts. Times are in nanoseconds.
#include "src/host/team_rules.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <utility>

namespace gemm8::detail {
namespace {

constexpr int64_t kTimeSlice = 8'000'000;

// The time that a call of `work` takes on a team of more than one.
using Host = std::function<int64_t(int64_t work, int team)>;

int64_t quiet_host(int64_t work, int team) { return work / team + 500; }

Host host_with_free_cpus(int cpus) {
  return [=](int64_t work, int team) {
    return quiet_host(work, team) + (team > cpus ? work + kTimeSlice : 0);
  };
}

// The mean time of calls that make up `total` work, as a share of their time on one thread.
double play(TeamAccount& account, const Host& host, int wanted, int64_t work, int64_t total) {
  int64_t spent = 0;
  for (int64_t done = 0; done < total; done += work) {
    const int team = std::min(wanted, account.most_threads());
    const int64_t elapsed = team == 1 ? work : host(work, team);
    account.record(wanted, team, elapsed, time_saved(team, work / team, elapsed - work / team));
    spent += elapsed;
  }
  return static_cast<double>(spent) / static_cast<double>(total);
}

class Teams : public testing::TestWithParam<int64_t> {
 protected:
  static constexpr int64_t kSecond = 1'000'000'000;
  TeamAccount account;
  const int64_t work = GetParam();
};
INSTANTIATE_TEST_SUITE_P(, Teams, testing::Values(2'000, 50'000, 1'000'000, 20'000'000));

TEST_P(Teams, KeepTheirSizeOnAQuietHost) {
  EXPECT_DOUBLE_EQ(play(account, quiet_host, 2, work, kSecond),
                   static_cast<double>(quiet_host(work, 2)) / static_cast<double>(work));
}

TEST_P(Teams, LoseLittleWhenAWorkerHasNoCpuAndReturnWhenItHas) {
  play(account, quiet_host, 2, work, kSecond);
  EXPECT_LT(play(account, host_with_free_cpus(1), 2, work, kSecond), 1.12);
  play(account, quiet_host, 2, work, kSecond / 2);
  EXPECT_GE(account.most_threads(), 2);
}

TEST_P(Teams, KeepHalfOfALargeTeamWhenOneCpuIsTaken) {
  const int64_t whole = 64 * work;  // the planner gives no thread less than the smallest `work`
  play(account, host_with_free_cpus(63), 64, whole, 64 * kSecond);
  const double ideal = static_cast<double>(quiet_host(whole, 32)) / static_cast<double>(whole);
  EXPECT_LT(play(account, host_with_free_cpus(63), 64, whole, 1'000'000 * whole), 1.12 * ideal);
}

TEST_P(Teams, RideOutOneLostTimeSlice) {
  play(account, quiet_host, 2, work, kSecond);
  account.record(2, 2, work + kTimeSlice, -kTimeSlice);
  EXPECT_GE(account.most_threads(), 2);
}

TEST_P(Teams, ReturnSoonAfterASlowStart) {
  account.record(2, 2, work + kTimeSlice, -kTimeSlice);
  EXPECT_EQ(account.most_threads(), 1);
  play(account, quiet_host, 2, work, kSecond / 50);
  EXPECT_GE(account.most_threads(), 2);
}

// The calls of one burst that run alone. It starts after a pause, and moves the clock on.
int calls_alone(WakeRule& rule, int64_t& now, int calls, int64_t work, int64_t wake_cost) {
  now += 20 * WakeRule::kLongPause;
  int alone = 0;
  for (int call = 0; call < calls; ++call, now += work) {
    if (rule.allows_team(now, work)) {
      rule.record_team(now + work, std::exchange(wake_cost, 0));
    } else {
      rule.record_alone(now, now + work);
      ++alone;
    }
  }
  return alone;
}

TEST(Waking, WaitsForWorkThatRepaysIt) {
  constexpr int64_t kWakeCost = 300'000;
  WakeRule rule;
  int64_t now = 0;
  EXPECT_EQ(calls_alone(rule, now, 1, 20'000'000, kWakeCost), 0);
  EXPECT_EQ(calls_alone(rule, now, 20, 4'000, kWakeCost), 20);
  const int alone = calls_alone(rule, now, 10'000, 4'000, kWakeCost);
  EXPECT_GT(alone * 4'000, 2 * kWakeCost);
  EXPECT_LT(alone, 1'000);
}

TEST(Waking, StopsWaitingWhereTheHostKeepsTheWorkersAwake) {
  WakeRule rule;
  int64_t now = 0;
  for (int burst = 0; burst < 1'000; ++burst) calls_alone(rule, now, 4, 100'000, 2'000);
  EXPECT_EQ(calls_alone(rule, now, 4, 100'000, 2'000), 0);
}

TEST(Callers, AreRememberedForAWhile) {
  CallerCount count;
  EXPECT_EQ(count.update(0, 1), 1);
  EXPECT_EQ(count.update(10, 4), 4);
  EXPECT_EQ(count.update(CallerCount::kMemory, 1), 4);
  EXPECT_EQ(count.update(2 * CallerCount::kMemory, 2), 2);
}

}  // namespace
}  // namespace gemm8::detail
