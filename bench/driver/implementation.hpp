// Something that can compute a Problem: gemm8, a peer, or a fault that a test has planted.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

// Skips the case. The summary counts by what(), so reasons should be few.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Writes the problem's outputs, as often as it is called. It may refer to the problem.
using Run = std::function<void()>;

struct Implementation {
  std::string name;
  // Does what is not timed, such as packing B. The context has the threads (never 0) and the ISA
  // (0 unless one is demanded). Any exception but Unsupported, here or in the run, fails the case.
  std::function<Run(Problem&, const gemm8_context&)> prepare;
  bool calls_gemm8 = false;  // so gemm8_get_last_call() says how a run went
};

// gemm8, through the entry and with the packing that the case names.
Implementation library();

// Those of bench/peers, which defines this when it is built.
std::vector<Implementation> peer_implementations();

}  // namespace gemm8::driver
