// Says how far a long run is: on a terminal in one line that changes, in a log now and then.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace gemm8::driver {

class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Progress(size_t total, FILE* stream = stderr,
                    Clock::duration log_interval = std::chrono::seconds(10))
      : total_(total),
        stream_(stream),
        is_terminal_(isatty(fileno(stream)) != 0),
        interval_(is_terminal_ ? std::chrono::milliseconds(200) : log_interval) {}

  void show(size_t done, int64_t failed) {
    if (Clock::now() < next_) return;
    next_ = Clock::now() + interval_;
    const auto elapsed = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_);
    std::fprintf(stream_, "%s%zu of %zu cases, %ld failed, %ld s%s",
                 is_terminal_ ? "\r" : "gemm8: ", done, total_, failed, elapsed.count(),
                 is_terminal_ ? "\x1B[K" : "\n");
    is_shown_ = is_terminal_;
  }

  // Before anything else is printed.
  void clear() {
    if (is_shown_) std::fputs("\r\x1B[K", stream_);
    is_shown_ = false;
  }

 private:
  size_t total_;
  FILE* stream_;
  bool is_terminal_;
  Clock::duration interval_;
  bool is_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + interval_;
};

}  // namespace gemm8::driver
