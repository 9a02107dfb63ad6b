// gemm8's side of a workload, with everything done beforehand that its API allows.
#pragma once

#include <functional>

#include "bench/micro/workload.hpp"

namespace gemm8::bench {

// A product runs through a plan. With `pack`, weights are packed here and not at each call.
std::function<void()> prepare(const Workload::Desc& desc, int threads, bool pack = true);
std::function<void()> prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                              int threads);

}  // namespace gemm8::bench
