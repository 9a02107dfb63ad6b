#include "bench/driver/report/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/driver/case/encoding.hpp"

namespace gemm8::driver {
namespace {

std::string speed(double seconds, double operations) {
  return fmt::format("{:12.3f} us {:8.2f} GOPS", seconds * 1e6, operations / seconds / 1e9);
}

}  // namespace

std::string to_text(const Record& record, bool verbose) {
  const Result& result = record.result;
  if (result.status == Status::passed) {
    if (!result.seconds && !verbose) return "";
    std::string head = result.seconds ? speed(*result.seconds, record.operations()) : "passed";
    if (const auto& ratio = result.ratio) {
      head += fmt::format("  x {:.3f} ({:.3f} to {:.3f})", ratio->median, ratio->low, ratio->high);
    }
    return fmt::format("{}  {} {:11}  {}\n", head, record.isa(), result.method, record.line);
  }
  if (result.status == Status::skipped) {
    return verbose ? "skipped (" + result.reason + ")  " + record.line + "\n" : "";
  }
  const auto repeat = [&](const std::string& line) {
    return command_to_repeat(line, result, record.settings) + "\n";
  };
  std::string text =
      fmt::format("{}: {} on {}{}{}: {}\n", record.origin,
                  result.status == Status::failed ? "FAILED" : "mistrusted", record.isa(),
                  result.method.empty() ? "" : ", ", result.method, result.reason);
  text += "    repeat:  " + repeat(record.line);
  if (!record.shrunk_line.empty()) text += "    smaller: " + repeat(record.shrunk_line);
  return text;
}

void Tally::add(const Record& record) {
  const Result& result = record.result;
  ++counts_[static_cast<size_t>(result.status)];
  if (result.status == Status::skipped) ++skip_reasons_[result.reason];
  if (!result.checksum) return;
  const Implementation& implementation = record.settings.implementation;
  IsaTotals& totals =
      isas_[implementation.api != nullptr ? record.isa() : printable(implementation.name)];
  ++totals.methods[result.method.empty() ? name_of(record.spec.kind) : result.method];
  if (!result.seconds) return;
  const auto calls = static_cast<double>(record.spec.calls);
  totals.seconds += calls * *result.seconds;
  totals.operations += calls * record.operations();
  if (result.ratio) totals.seconds_versus += calls * *result.seconds * result.ratio->median;
}

std::string Tally::main_skip_reason() const {
  const auto most =
      std::ranges::max_element(skip_reasons_, {}, [](auto& row) { return row.second; });
  return most != skip_reasons_.end() ? most->first : "";
}

std::string Tally::summary() const {
  std::string text;
  for (const auto& [reason, count] : skip_reasons_) {
    text += fmt::format("skipped {}: {}\n", count, reason);
  }
  for (const auto& [isa, totals] : isas_) {
    if (totals.seconds > 0) {
      text += speed(totals.seconds, totals.operations);
      if (totals.seconds_versus > 0)
        text += fmt::format("  x {:.3f}", totals.seconds_versus / totals.seconds);
      text += "  total on " + isa + "\n";
      continue;
    }
    text += "ran on " + isa + ":";
    for (const auto& [method, count] : totals.methods) {
      text += fmt::format(" {} {},", count, method);
    }
    text.back() = '\n';
  }
  text += fmt::format("tests:{}", counts_[0] + counts_[1] + counts_[2] + counts_[3]);
  for (const Status status :
       {Status::passed, Status::skipped, Status::mistrusted, Status::failed}) {
    text += fmt::format(" {}:{}", name_of(status), count(status));
  }
  return text + "\n";
}

}  // namespace gemm8::driver
