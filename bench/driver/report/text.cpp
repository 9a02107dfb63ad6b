#include "bench/driver/report/text.hpp"

#include <fmt/core.h>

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
    const std::string head =
        result.seconds ? speed(*result.seconds, record.operations()) : "passed";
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
  IsaTotals& totals = isas_[implementation.calls_gemm8 ? record.isa() : implementation.name];
  ++totals.methods[result.method.empty() ? name_of(record.spec.kind) : result.method];
  if (!result.seconds) return;
  totals.seconds += *result.seconds;
  totals.operations += record.operations();
}

std::string Tally::summary() const {
  std::string text;
  for (const auto& [reason, count] : skip_reasons_) {
    text += fmt::format("skipped {}: {}\n", count, reason);
  }
  for (const auto& [isa, totals] : isas_) {
    if (totals.seconds > 0) {
      text += speed(totals.seconds, totals.operations) + "  total on " + isa + "\n";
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
