#include "bench/peers/contenders.hpp"

#include <dlfcn.h>

#include "bench/micro/prepared.hpp"
#include "bench/peers/adapters/aocl.hpp"
#include "bench/peers/adapters/fbgemm.hpp"
#include "bench/peers/adapters/ggml.hpp"
#include "bench/peers/adapters/mkl.hpp"
#include "bench/peers/adapters/onednn.hpp"
#include "bench/peers/adapters/onednn_grouped.hpp"
#include "bench/peers/adapters/onnxruntime.hpp"

namespace gemm8::peers {
namespace {

bool is_capped = false;  // below the best ISA of this CPU

const Fbgemm& fbgemm() {
  static const auto* const adapter = [] {
    void* module = dlopen(GEMM8_FBGEMM_MODULE, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (module == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    return static_cast<const Fbgemm*>(dlsym(module, "gemm8_fbgemm"));
  }();
  return *adapter;
}

Call grouped_call(const bench::Workload& workload, const std::string& name,
                  const std::string& route, const Options& options) {
  const gemm8_pack_desc& weights = workload.grouped();
  if (workload.work().kind == bench::Kind::kImport) {
    require(name == "gemm8", "only gemm8's packing is timed");
    return {[weights] { const Packed packed(weights); }};
  }
  const gemm8_matmul_desc& desc = workload.matmul();
  if (name == "gemm8") return {bench::prepare(desc, weights, options.threads)};
  if (name == "ggml") {
    require(!is_capped || gemm8_get_isa() == GEMM8_ISA_AVX2, "it is not built for this ISA");
    return ggml::prepare(desc, weights, options);
  }
  if (name == "onednn") {
    return route == "floats" ? onednn::prepare_decompressing(desc, weights, options)
                             : onednn::prepare_quantized(desc, weights, options);
  }
  require(name == "onnxruntime", "its adapter takes no grouped weights");
  require(!is_capped, "its ISA cannot be capped");
  return onnxruntime::prepare(desc, weights, options);
}

Call library_call(const bench::Workload& workload, const std::string& name,
                  const std::string& route, int threads) {
  static const std::map<std::string, Weights> routes = {
      {"packed", Weights::kPacked}, {"unfused", Weights::kPacked},
      {"floats", Weights::kPacked}, {"transposed", Weights::kTransposed},
      {"plain", Weights::kAsGiven}, {"gemm", Weights::kAsGiven}};
  const Options options = {threads, routes.at(route), route != "unfused"};
  if (!workload.work().weights.empty()) return grouped_call(workload, name, route, options);
  require(name != "ggml", "only GGUF tensors go to this peer");
  const bench::Workload::Desc& any = workload.desc();
  if (name == "gemm8") return {bench::prepare(any, threads, options.weights != Weights::kAsGiven)};
  if (name == "onednn" && route != "gemm") {
    return std::visit([&](const auto& desc) { return onednn::prepare(desc, options); }, any);
  }
  const gemm8_isa isa = gemm8_get_isa();
  if (name == "aocl") {
    require(isa == GEMM8_ISA_AVX512_VNNI || isa == GEMM8_ISA_AMX, "its int8 needs AVX512-VNNI");
    return std::visit([&](const auto& desc) { return aocl::prepare(desc, options); }, any);
  }
  require(name != "fbgemm" || isa != GEMM8_ISA_PORTABLE, "it needs AVX2");
  if (name == "fbgemm" && workload.work().kind == bench::Kind::kConvolution) {
    return fbgemm().convolution(std::get<gemm8_convolution_desc>(any), options);
  }
  require(workload.work().kind == bench::Kind::kMatmul, "only products go to this peer");
  if (name == "onednn") return onednn::prepare_gemm(workload.matmul(), options);
  if (name == "onednn_1x1") return onednn::prepare_as_convolution(workload.matmul(), options);
  if (name == "mkl") return mkl::prepare(workload.matmul(), options);
  if (name == "fbgemm") return fbgemm().matmul(workload.matmul(), options);
  if (name != "onnxruntime") throw std::invalid_argument("no contender is called " + name);
  require(!is_capped, "its ISA cannot be capped");
  return onnxruntime::prepare(workload.matmul(), options);
}

}  // namespace

void cap_all(gemm8_isa isa) {
  is_capped = isa != gemm8_get_isa();
  throw_on_error(gemm8_set_max_isa(isa));
  onednn::cap_isa(isa);
  mkl::cap_isa(isa);
  if (isa == GEMM8_ISA_AVX2) ggml::choose_build("avx2");
  fbgemm().cap_isa(isa);
}

std::map<std::string, std::string> versions() {
  return {{"gemm8", gemm8_version()}, {"onednn", onednn::version()},
          {"mkl", mkl::version()},    {"onnxruntime", onnxruntime::version()},
          {"aocl", aocl::version()},  {"fbgemm", fbgemm().version},
          {"ggml", ggml::version()}};
}

Contender enter(const bench::Workload& workload, const std::string& name, const std::string& route,
                int threads) {
  static const std::map<std::string, Limit (*)(const bench::Workload&, int)> limits = {
      {"dot", dot_limit}, {"read", read_limit}, {"memcpy", copy_limit}};
  const Pool own_or_shared = name == "onnxruntime" || name == "aocl" ? Pool::kOwn : Pool::kOpenMp;
  const Pool pool = threads == 1 ? Pool::kNone : own_or_shared;
  if (!limits.contains(name)) return {library_call(workload, name, route, threads), 1, pool};
  const Limit limit = limits.at(name)(workload, threads);
  return {limit.call, limit.workloads, pool, true};
}

}  // namespace gemm8::peers
