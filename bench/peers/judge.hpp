// Counts the wrong outputs that a contender left in a workload.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "bench/micro/workload.hpp"

namespace gemm8::peers {

// The oracle defines every rounding, so only gemm8 can be held to it. A peer is held to a result
// that the oracle has passed, with room for other roundings in the float steps.
//
// With a GGUF tensor the oracle sees a lattice of the outputs, as all would take longer than the
// race. The peers quantize A in their own ways, so they need only come near. A tensor that was
// packed must come back bit for bit.
class Judge {
 public:
  explicit Judge(const bench::Workload& workload) : workload_(workload) {}

  // Not the packing of weights that gemm8 cannot give back as they came.
  [[nodiscard]] bool can_judge() const;

  // Each runs the call on a spoilt output, and gives the share of its elements that are wrong.
  double strictly(const std::function<void()>& run);
  // Nothing if there is no right result to compare with.
  std::optional<double> leniently(const std::function<void()>& run) const;

 private:
  void run_afresh(const std::function<void()>& run) const;

  const bench::Workload& workload_;
  std::vector<std::byte> right_;
};

}  // namespace gemm8::peers
