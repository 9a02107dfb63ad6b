// The peers behind the driver's --impl.
#include <algorithm>

#include "bench/driver/implementation.hpp"
#include "bench/peers/adapters/mkl.hpp"
#include "bench/peers/adapters/onednn.hpp"

namespace gemm8::driver {
namespace {

using peers::Call;
using peers::Options;

// A peer's ISA can be capped once only, so it cannot follow --isa=all.
void demand_isa(gemm8_isa isa, void (*cap_isa)(gemm8_isa), gemm8_isa& cap) {
  if (isa == cap) return;
  if (cap != GEMM8_ISA_AUTO) throw Unsupported("a peer keeps the first ISA of a run");
  cap_isa(isa);
  cap = isa;
}

using PrepareCalls = std::vector<Call> (*)(const Problem&, const Options&);

Implementation implementation(const char* name, PrepareCalls prepare, void (*cap_isa)(gemm8_isa)) {
  return {name,
          [=, cap = gemm8_isa{GEMM8_ISA_AUTO}](Problem& problem,
                                               const gemm8_context& context) mutable -> Run {
            try {
              demand_isa(context.isa, cap_isa, cap);
              const auto weights = problem.spec.weights != Weights::plain
                                       ? peers::Weights::kPacked
                                       : peers::Weights::kAsGiven;
              return [calls = prepare(problem, {context.num_threads, weights})] {
                for (const Call& call : calls) call.run();
              };
            } catch (const peers::Unsupported& reason) {
              throw Unsupported(reason.what());
            }
          }};
}

std::vector<Call> each_product(const Problem& problem, const Options& options,
                               Call (*prepare)(const gemm8_matmul_desc&, const Options&)) {
  require_plain_product(problem.spec);
  std::vector<Call> calls;
  calls.reserve(problem.products.size());
  for (const Product& product : problem.products) calls.push_back(prepare(product.desc, options));
  return calls;
}

std::vector<Call> prepare_onednn(const Problem& problem, const Options& options) {
  using peers::onednn::prepare;
  if (problem.spec.kind == Kind::eltwise) return {prepare(problem.elementwise, options)};
  if (problem.spec.kind == Kind::conv) return {prepare(problem.convolution, options)};
  return each_product(problem, options, prepare);
}

std::vector<Call> prepare_mkl(const Problem& problem, const Options& options) {
  peers::require(problem.spec.kind == Kind::gemm, "MKL has integer products only");
  return each_product(problem, options, peers::mkl::prepare);
}

}  // namespace

std::vector<Implementation> peer_implementations() {
  return {implementation("onednn", prepare_onednn, peers::onednn::cap_isa),
          implementation("mkl", prepare_mkl, peers::mkl::cap_isa)};
}

}  // namespace gemm8::driver
