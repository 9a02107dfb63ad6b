// Something that can compute a Problem: gemm8, a peer, or a fault that a test has planted.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/driver/api.hpp"
#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

// Skips the case. The summary counts by what(), so reasons should be few.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require_support(bool is_supported, const char* what_is_lacking) {
  if (!is_supported) throw Unsupported(what_is_lacking);
}

inline void require_plain_product(const Case& c) {
  require_support(c.kind == Kind::gemm, "only products go to this implementation");
  require_support(!has_k_groups(c), "groups along K do not go to this implementation");
}

// Writes the problem's outputs, as often as it is called. It may refer to the problem.
using Run = std::function<void()>;

// Does what is not timed, such as packing B. The context has the threads (never 0) and the ISA.
// Any exception but Unsupported, here or in the run, fails the case.
using Prepare = std::function<Run(Problem&, const gemm8_context&)>;

struct Implementation {
  std::string name;
  Prepare prepare;
  const Api* api = nullptr;     // of a build of gemm8, which can say how a run went
  bool is_bare_kernel = false;  // it would skip nearly all of the usual random cases
};

// gemm8, through the entry and with the packing that the case names.
Implementation library(const Api& api = kLinked, const std::string& name = "gemm8");

// Those of bench/peers, which defines this when it is built.
std::vector<Implementation> peer_implementations();

}  // namespace gemm8::driver
