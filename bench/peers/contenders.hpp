// Prepares a workload for a library, or a limit, by name.
#pragma once

#include <string>

#include "bench/peers/limits.hpp"
#include "bench/peers/race.hpp"

namespace gemm8::peers {

struct Contender {
  Call call;
  double workloads = 1;  // as in Limit
  Pool pool = Pool::kNone;
  bool is_limit = false;
};

// The names are gemm8, onednn, onednn_1x1, mkl and onnxruntime, and the limits dot, read and
// memcpy. The routes are packed, transposed and plain, for the weights, and gemm for
// dnnl_gemm_u8s8s32.
Contender enter(const bench::Workload& workload, const std::string& name, const std::string& route,
                int threads);

}  // namespace gemm8::peers
