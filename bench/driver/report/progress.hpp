// A line on standard error that says how far a long run is. Only a terminal gets it.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace gemm8::driver {

class Progress {
 public:
  explicit Progress(size_t total) : total_(total) {}

  void show(size_t done, int64_t failed) {
    if (!is_terminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + kInterval;
    const auto elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_);
    std::fprintf(stderr, "\r%zu of %zu cases, %ld failed, %ld s\x1B[K", done, total_, failed,
                 elapsed.count());
    is_shown_ = true;
  }

  // Before anything else is printed.
  void clear() {
    if (is_shown_) std::fputs("\r\x1B[K", stderr);
    is_shown_ = false;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{200};

  size_t total_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + kInterval;
};

}  // namespace gemm8::driver
