// Prepares a workload for a library, or a limit, by name.
#pragma once

#include <map>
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

// Once, before the first contender. A peer that cannot keep to the ISA declines its work.
void cap_all(gemm8_isa isa);
std::map<std::string, std::string> versions();

// The names are gemm8, onednn, onednn_1x1, mkl, onnxruntime, aocl, fbgemm and ggml, and the limits
// dot, read and memcpy. The routes are packed, transposed and plain, for the weights; gemm, for
// dnnl_gemm_u8s8s32; unfused, for a packed product that gemm8's pass follows; and floats, for
// grouped weights that oneDNN turns into floats.
Contender enter(const bench::Workload& workload, const std::string& name, const std::string& route,
                int threads);

}  // namespace gemm8::peers
