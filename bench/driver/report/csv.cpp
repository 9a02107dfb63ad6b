#include "bench/driver/report/csv.hpp"

#include <fmt/core.h>

#include "bench/driver/case/cells.hpp"

namespace gemm8::driver {

std::string csv_header() {
  return "name,kind,m,n,k,calls,status,seconds,gops,ratio,ratio_low,ratio_high,impl,isa,method,"
         "threads,checksum,reason,cpu,build,case\n";
}

std::string to_csv(const Record& record) {
  const Case& c = record.spec;
  const Result& result = record.result;
  const auto figure = [](double value) { return value > 0 ? fmt::format("{:.6g}", value) : ""; };
  const Ratio ratio = result.ratio.value_or(Ratio{});
  // Without the 0x, a spreadsheet would take some checksums for numbers, and round them.
  return csv_line({printable(c.name),
                   name_of(c.kind),
                   std::to_string(c.m),
                   std::to_string(c.n),
                   std::to_string(c.k),
                   std::to_string(c.calls),
                   name_of(result.status),
                   figure(result.seconds.value_or(0)),
                   figure(record.gops()),
                   figure(ratio.median),
                   figure(ratio.low),
                   figure(ratio.high),
                   printable(record.settings.implementation.name),
                   record.isa(),
                   result.method,
                   std::to_string(result.threads),
                   result.checksum ? "0x" + hex(*result.checksum) : "",
                   printable(result.reason),
                   cpu_name(),
                   build_name(),
                   record.line});
}

}  // namespace gemm8::driver
