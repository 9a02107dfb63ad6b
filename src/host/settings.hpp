// The GEMM8_ environment variables, read once, at the first call that needs one.
#pragma once

#include "src/host/isa_rules.hpp"
#include "src/os/once.hpp"

namespace gemm8::detail {

struct Settings {
  Isa max_isa = kBestIsa;
  int threads = 0;      // 0: not set
  bool dynamic = true;  // calls use fewer threads when more would not help
  bool verbose = false;
  bool perf_map = false;
  char errors[640] = "";  // a line for each variable that was ignored
};

Settings read_settings() noexcept;

inline const Settings& settings() { return once<read_settings>(); }
inline bool is_verbose() { return settings().verbose; }

}  // namespace gemm8::detail
