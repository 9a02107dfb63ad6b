// One result with what it is the result of: the unit of every report.
#pragma once

#include "bench/driver/runner.hpp"

namespace gemm8::driver {

struct Record {
  const Case& spec;
  const std::string& line;
  const std::string& origin;
  const Result& result;
  const Settings& settings;
  std::string shrunk_line;  // a smaller case that fails too, if one was sought

  // A peer picks its own.
  const char* isa() const {
    return settings.implementation.api != nullptr ? gemm8_isa_name(result.isa) : "peer";
  }
  double operations() const { return 2 * multiply_adds(spec); }
  double gops() const { return result.seconds ? operations() / *result.seconds / 1e9 : 0; }
};

// What a figure was measured on: the CPU, and the driver's version, compiler and kind of build.
const std::string& cpu_name();
const std::string& build_name();

}  // namespace gemm8::driver
