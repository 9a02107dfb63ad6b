#include "bench/peers/contenders.hpp"

#include <map>

#include "bench/micro/prepared.hpp"
#include "bench/peers/adapters/mkl.hpp"
#include "bench/peers/adapters/onednn.hpp"
#include "bench/peers/adapters/onnxruntime.hpp"

namespace gemm8::peers {
namespace {

Call library_call(const bench::Workload& workload, const std::string& name,
                  const std::string& route, int threads) {
  static const std::map<std::string, Weights> routes = {{"packed", Weights::kPacked},
                                                        {"transposed", Weights::kTransposed},
                                                        {"plain", Weights::kAsGiven},
                                                        {"gemm", Weights::kAsGiven}};
  const Options options = {threads, routes.at(route)};
  if (name == "gemm8") {
    return {bench::prepare(workload.desc(), threads, options.weights != Weights::kAsGiven)};
  }
  if (name == "onednn" && route != "gemm") {
    return std::visit([&](const auto& desc) { return onednn::prepare(desc, options); },
                      workload.desc());
  }
  require(workload.work().kind == bench::Kind::kMatmul, "only products go to this peer");
  if (name == "onednn") return onednn::prepare_gemm(workload.matmul(), options);
  if (name == "onednn_1x1") return onednn::prepare_as_convolution(workload.matmul(), options);
  if (name == "mkl") return mkl::prepare(workload.matmul(), options);
  if (name == "onnxruntime") return onnxruntime::prepare(workload.matmul(), options);
  throw std::invalid_argument("no contender is called " + name);
}

}  // namespace

Contender enter(const bench::Workload& workload, const std::string& name, const std::string& route,
                int threads) {
  static const std::map<std::string, Limit (*)(const bench::Workload&, int)> limits = {
      {"dot", dot_limit}, {"read", read_limit}, {"memcpy", copy_limit}};
  const Pool own_or_shared = name == "onnxruntime" ? Pool::kOwn : Pool::kOpenMp;
  const Pool pool = threads == 1 ? Pool::kNone : own_or_shared;
  if (!limits.contains(name)) return {library_call(workload, name, route, threads), 1, pool};
  const Limit limit = limits.at(name)(workload, threads);
  return {limit.call, limit.workloads, pool, true};
}

}  // namespace gemm8::peers
