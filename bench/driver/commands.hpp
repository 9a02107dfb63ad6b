// The program's commands. Each prints to standard output and returns the exit status, or throws
// InputError before any case has run.
#pragma once

#include "bench/driver/case/read.hpp"
#include "bench/driver/runner.hpp"

namespace gemm8::driver {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;

// Which cases a command works on.
struct Selection {
  Request request;
  int64_t random = 0;           // this many generated cases as well
  bool random_is_bare = false;  // they are all plain u8 x s8 products
  bool pairs = false;           // and a set that has every pair of options
  bool merges = false;          // equal cases become one, with their calls added up
  size_t shard = 0;
  size_t shards = 1;
};

struct Reports {
  bool json = false;
  bool csv = false;
  bool verbose = false;
  bool shrink = false;
  bool requires_run = false;  // it is a failure if every case is skipped
  std::string junit_path;
  std::string plot_path;
};

// `check`, or `perf` if the settings have a time.
int run_cases(const Selection& selection, const Settings& settings, const Reports& reports);
int list_cases(const Selection& selection, uint64_t seed, bool json);
int dump_kernels(const Selection& selection, const Settings& settings);
int show_info();

CaseList select_cases(const Selection& selection, uint64_t seed);

}  // namespace gemm8::driver
