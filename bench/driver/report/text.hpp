// Records as text for people, and the totals that end it.
#pragma once

#include <array>
#include <map>

#include "bench/driver/report/record.hpp"

namespace gemm8::driver {

// Whole lines. Unless `verbose`, "" for a case that was skipped, or passed without being timed.
std::string to_text(const Record& record, bool verbose);

class Tally {
 public:
  void add(const Record& record);
  int64_t count(Status status) const { return counts_[static_cast<size_t>(status)]; }
  // The commonest reason for a skip; "" if there was none.
  std::string main_skip_reason() const;
  // Whole lines; the last is "tests:N passed:N skipped:N mistrusted:N failed:N".
  std::string summary() const;

 private:
  struct IsaTotals {
    std::map<std::string, int64_t> methods;
    double seconds = 0;
    double seconds_versus = 0;
    double operations = 0;
  };

  std::array<int64_t, 4> counts_{};
  std::map<std::string, int64_t> skip_reasons_;
  std::map<std::string, IsaTotals> isas_;
};

}  // namespace gemm8::driver
