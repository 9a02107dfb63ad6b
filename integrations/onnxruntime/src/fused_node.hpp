// The one kind of node that the provider gives the host: some layers, which run in order.
#pragma once

#include <vector>

#include "host_api.hpp"
#include "layer.hpp"
#include "settings.hpp"
#include "weight_store.hpp"

namespace gemm8::ort {

class FusedNode {
 public:
  // `part` has the nodes that `fused` replaces. Packs the weights, and keeps nothing of the host's.
  FusedNode(const OrtGraph* part, Ort::ConstNode fused, const Settings& settings,
            WeightStore& store);

  // Any number of threads may call it at once.
  void compute(OrtKernelContext* kernel_context) const;

 private:
  struct Input {
    int value;
    gemm8_type type;
  };
  struct Stage {
    Layer layer;
    StoredWeights weights;
    std::vector<int> last_reads;  // values whose memory is free after it
  };

  size_t value_count_;
  int32_t threads_;
  std::vector<Input> inputs_;  // these two in the host's order
  std::vector<int> outputs_;
  std::vector<Stage> stages_;
  Ort::MemoryInfo cpu_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
};

}  // namespace gemm8::ort
