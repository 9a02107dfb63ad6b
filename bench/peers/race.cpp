#include "bench/peers/race.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>

namespace gemm8::peers {
namespace {

constexpr const char* kThreads = "/proc/self/task";
constexpr int kLeastRounds = 3;
constexpr double kTurnSeconds = 3e-3;
constexpr double kWakingSeconds = 4e-3;
constexpr double kFarBehind = 3;

int running_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator(kThreads)) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    count += line.find(") R ") != std::string::npos ? 1 : 0;
  }
  return count;
}

// Workers spin for a while after a call, on cores that the next contender needs.
void wait_until_workers_sleep() {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  while (running_threads() > 1 && std::chrono::steady_clock::now() < give_up) {
  }
}

// Keeps the calling thread on one CPU and all others off it. Linux can wake a worker on the CPU of
// a caller that spins waiting for it, and a call then takes a time slice.
class ThreadsApart {
 public:
  ThreadsApart() {
    if (sched_getaffinity(0, sizeof allowed_, &allowed_) != 0 || CPU_COUNT(&allowed_) < 2) return;
    cpu_set_t own{};
    cpu_set_t others{};
    const int cpu = sched_getcpu();
    CPU_SET(cpu, &own);
    CPU_XOR(&others, &allowed_, &own);
    confine(own, others);
  }
  ThreadsApart(const ThreadsApart&) = delete;
  ThreadsApart& operator=(const ThreadsApart&) = delete;
  ~ThreadsApart() { confine(allowed_, allowed_); }

 private:
  static void confine(const cpu_set_t& caller, const cpu_set_t& workers) {
    for (const auto& task : std::filesystem::directory_iterator(kThreads)) {
      const pid_t id = std::stoi(task.path().filename());
      sched_setaffinity(id, sizeof(cpu_set_t), id == gettid() ? &caller : &workers);
    }
  }

  cpu_set_t allowed_{};
};

// More samples of a runner that is this slow would cost much and change no comparison.
bool is_out(const Runner& runner, const std::vector<Runner>& runners, double seconds) {
  return !runner.is_limit && runner.watch.spent() > 2 * seconds &&
         std::ranges::any_of(runners, [&](const Runner& other) {
           return !other.is_limit && !other.watch.turns().empty() && other.field == runner.field &&
                  std::ranges::max(other.watch.turns()) * kFarBehind <
                      std::ranges::min(runner.watch.turns());
         });
}

}  // namespace

void race(std::vector<Runner>& runners, double seconds) {
  const ThreadsApart apart;
  Pool spinning = Pool::kOwn;
  for (int round = 0; round < kLeastRounds || runners.front().watch.spent() < seconds; ++round) {
    for (Runner& runner : runners) {
      if (&runner != &runners.front() && is_out(runner, runners, seconds)) continue;
      if (spinning == Pool::kOwn || (spinning == Pool::kOpenMp && runner.pool != spinning)) {
        wait_until_workers_sleep();
      }
      // Or the first user of a pool would pay for waking it, and those after it would not.
      if (runner.pool == Pool::kOwn || (runner.pool == Pool::kOpenMp && spinning != runner.pool)) {
        runner.watch.warm_up(kWakingSeconds);
      }
      runner.watch.take_turn(kTurnSeconds);
      spinning = runner.pool;
    }
  }
}

}  // namespace gemm8::peers
