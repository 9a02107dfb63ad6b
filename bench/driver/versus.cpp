#include "bench/driver/versus.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gemm8::driver {
namespace {

constexpr int kTrials = 7;
constexpr int kTrialsInDoubt = 35;
constexpr int kRounds = 5;  // of a trial

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[std::lround(share * static_cast<double>(values.size() - 1))];
}

}  // namespace

// Each trial prepares both sides anew, because where packed weights lie in memory moves a time by
// several percent. Within a trial the two take short turns, so both meet the same neighbours.
Comparison compare(Problem& problem, const gemm8_context& context, const Implementation& subject,
                   const Implementation& baseline, const Timing& timing, double least) {
  const Timing turn{timing.seconds / (kTrials * kRounds), timing.cold_cache};
  try {
    baseline.prepare(problem, context)();
  } catch (const std::runtime_error& error) {  // an older build may lack a post-op, say
    throw Unsupported(std::string("--versus cannot run it: ") + error.what());
  }
  const std::array sides{&subject, &baseline};
  double best = HUGE_VAL;
  std::vector<double> trials;
  const auto is_in_doubt = [&] { return quantile(trials, 0.25) < least; };
  for (int trial = 0; trial < kTrials || (trial < kTrialsInDoubt && is_in_doubt()); ++trial) {
    std::array<Run, 2> runs;
    for (const int side : {trial % 2, 1 - trial % 2})
      runs[side] = sides[side]->prepare(problem, context);
    std::vector<double> rounds;
    for (int round = trial; round < trial + kRounds; ++round) {
      std::array<double, 2> seconds{};
      for (const int side : {round % 2, 1 - round % 2}) {
        seconds[side] = best_time(problem, runs[side], context.num_threads, turn);
      }
      rounds.push_back(seconds[1] / seconds[0]);
      best = std::min(best, seconds[0]);
    }
    trials.push_back(quantile(rounds, 0.5));
  }
  return {{quantile(trials, 0.5), quantile(trials, 0.25), quantile(trials, 0.75)}, best};
}

}  // namespace gemm8::driver
