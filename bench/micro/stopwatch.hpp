// Times a call in turns, and keeps the best time of each turn.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace gemm8::bench {

class Stopwatch {
 public:
  explicit Stopwatch(std::function<void()> call) : call_(std::move(call)) {}

  // Lasts at least `seconds`. The first samples meet cold caches and sleeping workers, so a turn
  // has several, unless they are too long for that to matter.
  void take_turn(double seconds) {
    constexpr int kWarmAfterSamples = 4;
    constexpr double kWarmAfterSeconds = 8e-3;
    const double start = spent_;
    double best = sample();
    for (int samples = 1; spent_ - start < seconds ||
                          (samples < kWarmAfterSamples && spent_ - start < kWarmAfterSeconds);
         ++samples) {
      best = std::min(best, sample());
    }
    turns_.push_back(best);
  }

  // Makes calls that count for nothing.
  void warm_up(double seconds) {
    const double start = spent_;
    while (spent_ - start < seconds) sample();
    spent_ = start;
  }

  // Seconds per call. Short calls are timed several at once, so that the clock's cost is hidden.
  double sample() {
    constexpr double kShortestSample = 20e-6;
    const int64_t calls = calls_per_sample_;
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < calls; ++i) call_();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    spent_ += elapsed.count();
    if (elapsed.count() < kShortestSample) calls_per_sample_ *= 2;
    return elapsed.count() / static_cast<double>(calls);
  }

  [[nodiscard]] const std::vector<double>& turns() const { return turns_; }
  [[nodiscard]] double spent() const { return spent_; }

 private:
  std::function<void()> call_;
  int64_t calls_per_sample_ = 1;
  std::vector<double> turns_;
  double spent_ = 0;
};

}  // namespace gemm8::bench
