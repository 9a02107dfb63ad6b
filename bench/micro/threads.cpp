// What two threads gain or lose beside one, on two CPUs that are quiet, busy, crowded or just
// woken.
//
// Unlike the other benchmarks it reports means, since a rare long wait is what it looks for. Each
// figure comes from a new process, so that no run inherits workers or what the library has learnt.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <latch>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "bench/micro/dot_steps.hpp"
#include "bench/micro/new_process.hpp"
#include "bench/micro/prepared.hpp"

namespace gemm8::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Run = std::function<void()>;
using namespace std::chrono_literals;

constexpr auto kSpan = 400ms;
const std::array kLayers = {
    Work{.m = 1, .n = 768, .k = 256},     Work{.m = 1, .n = 1536, .k = 256},
    Work{.m = 1, .n = 1536, .k = 512},    Work{.m = 6, .n = 2064, .k = 2064},
    Work{.m = 64, .n = 2064, .k = 2064},  Work{.m = 256, .n = 2064, .k = 2064},
    Work{.m = 2048, .n = 2064, .k = 2064}};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void use_cpus(std::span<const int> cpus) {
  cpu_set_t mask{};
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  if (sched_setaffinity(0, sizeof mask, &mask) != 0) throw std::runtime_error("cannot choose CPUs");
}

// The first and the last, which are the least likely to be one core's two threads.
std::array<int, 2> choose_two_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  if (cpus.size() < 2) throw std::runtime_error("this needs two CPUs");
  return {cpus.front(), cpus.back()};
}

// Another process, which keeps one CPU busy.
class Neighbour {
 public:
  explicit Neighbour(int cpu) : process_(fork()) {
    if (process_ < 0) throw std::runtime_error("cannot start a process");
    if (process_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    use_cpus({&cpu, 1});
    for (volatile bool forever = true; forever;) continue;
  }
  ~Neighbour() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;

 private:
  pid_t process_;
};

double mean_of_loop(const Run& call) {
  const Clock::time_point start = Clock::now();
  int64_t calls = 0;
  for (; Clock::now() - start < kSpan; ++calls) call();
  return seconds_since(start) / static_cast<double>(calls);
}

// As a server runs: a few calls for each request, after a pause in which workers fall asleep.
double mean_after_pauses(const Run& call) {
  constexpr int kMostCalls = 20;
  const Clock::time_point end = Clock::now() + kSpan;
  double seconds = 0;
  int64_t calls = 0;
  while (Clock::now() < end) {
    std::this_thread::sleep_for(20ms);
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < kMostCalls && Clock::now() - start < 2ms; ++i, ++calls) call();
    seconds += seconds_since(start);
  }
  return seconds / static_cast<double>(calls);
}

struct Host {
  const char* name;
  int callers;
  bool has_neighbour;
  double (*mean)(const Run&);
};

constexpr std::array kHosts = {
    Host{"quiet", 1, false, mean_of_loop}, Host{"one CPU taken", 1, true, mean_of_loop},
    Host{"four callers", 4, false, mean_of_loop}, Host{"after pauses", 1, false, mean_after_pauses},
    Host{"after pauses, one CPU taken", 1, true, mean_after_pauses}};

// Seconds per call, as each caller sees it. The first call, which faults pages in, is left out.
double time_layer(const Host& host, const Work& layer, int threads) {
  return in_new_process([&] {
    std::vector<double> rates(host.callers);
    std::latch ready(host.callers);
    std::vector<std::jthread> callers;
    callers.reserve(host.callers);
    for (double& rate : rates) {
      callers.emplace_back([&] {
        const Workload workload(layer);
        const Run call = prepare(workload.desc(), threads);
        call();
        ready.arrive_and_wait();
        rate = 1 / host.mean(call);
      });
    }
    callers.clear();
    return host.callers / std::accumulate(rates.begin(), rates.end(), 0.0);
  });
}

void print_row(const Host& host, int neighbours_cpu) {
  const auto neighbour = host.has_neighbour ? std::make_unique<Neighbour>(neighbours_cpu) : nullptr;
  std::printf("| %s |", host.name);
  for (const Work& layer : kLayers) {
    constexpr int kRounds = 3;
    double one = 0;
    double two = 0;
    for (int round = 0; round < kRounds; ++round) {
      one += time_layer(host, layer, 1) / kRounds;
      two += time_layer(host, layer, 2) / kRounds;
    }
    std::printf(" %.2f of %.1f |", two / one, one * 1e6);
  }
  std::puts("");
}

// How much more the bare multiply instruction does on both CPUs than on one.
double dot_step_scaling(const std::array<int, 2>& cpus) {
  const auto rate = [&](int threads) {
    return in_new_process([&] {
      const DotLoop loop = limit_of(gemm8_get_isa())->generate();
      std::array<double, 2> rates{};
      std::array<std::jthread, 2> runners;
      for (int i = 0; i < threads; ++i) {
        runners[i] = std::jthread([&, i] {
          use_cpus({&cpus[i], 1});
          rates[i] = 1 / mean_of_loop(loop.run);
        });
      }
      runners = {};
      return rates[0] + rates[1];
    });
  };
  return rate(2) / rate(1);
}

void print_scaling(const std::array<int, 2>& cpus) {
  constexpr int kRounds = 5;
  const Work& layer = kLayers.back();
  std::array<double, kRounds> shares{};
  for (double& share : shares) {
    const double scaling = time_layer(kHosts[0], layer, 1) / time_layer(kHosts[0], layer, 2);
    share = 100 * scaling / dot_step_scaling(cpus);
  }
  std::ranges::sort(shares);
  std::printf(
      "\nOn the largest layer, two threads reach %.0f%% of the scaling of the bare dot step "
      "(median of %d; %.0f%% to %.0f%%).\n",
      shares[kRounds / 2], kRounds, shares.front(), shares.back());
}

void print_all(std::string_view filter) {
  if (!filter.empty() && filter != "scaling" &&
      std::ranges::count(kHosts, filter, &Host::name) == 0) {
    throw std::runtime_error("no row is named " + std::string(filter));
  }
  const std::array<int, 2> cpus = choose_two_cpus();
  use_cpus(cpus);
  std::puts("Mean time of a call with two threads, as a share of that with one (microseconds):\n");
  std::printf("| m x k x n |");
  for (const Work& layer : kLayers) std::printf(" %ld x %ld x %ld |", layer.m, layer.k, layer.n);
  std::printf("\n|---|");
  for (size_t i = 0; i < kLayers.size(); ++i) std::printf("--:|");
  std::puts("");
  const auto is_chosen = [&](std::string_view name) { return filter.empty() || name == filter; };
  for (const Host& host : kHosts) {
    if (is_chosen(host.name)) print_row(host, cpus[1]);
  }
  if (is_chosen("scaling") && limit_of(gemm8_get_isa()) != nullptr) print_scaling(cpus);
}

}  // namespace
}  // namespace gemm8::bench

// The argument, if any, is the name of one row, or "scaling".
int main(int argc, char** argv) try {
  gemm8::bench::print_all(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "gemm8_threads: %s\n", error.what());
  return 2;
}
