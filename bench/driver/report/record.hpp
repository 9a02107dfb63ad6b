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
    return settings.implementation.calls_gemm8 ? gemm8_isa_name(result.isa) : "peer";
  }
  double operations() const { return 2 * multiply_adds(spec); }
};

}  // namespace gemm8::driver
