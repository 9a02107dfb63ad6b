#include "bench/micro/prepared.hpp"

#include <memory>

#include "gemm8/gemm8.hpp"

namespace gemm8::bench {
namespace {

using Run = std::function<void()>;

Run prepare_one(gemm8_matmul_desc desc, const gemm8_context& context, bool pack) {
  const auto weights = std::make_shared<Packed>();
  if (pack) {
    *weights = Packed::pack(desc.k, desc.n, desc.b);
    desc.b = {};
    desc.packed_b = weights->get();
  }
  gemm8_plan* created = nullptr;
  throw_on_error(gemm8_plan_create(&desc, &context, &created));
  const std::shared_ptr<gemm8_plan> plan(created, gemm8_plan_destroy);
  return [weights, plan, desc, context] {
    throw_on_error(gemm8_plan_run(plan.get(), desc.m, desc.a.data, desc.c.data, &context));
  };
}

Run prepare_one(const gemm8_elementwise_desc& desc, const gemm8_context& context, bool /*pack*/) {
  return [desc, context] { throw_on_error(gemm8_elementwise(&desc, &context)); };
}

Run prepare_one(gemm8_convolution_desc desc, const gemm8_context& context, bool pack) {
  const auto weights = std::make_shared<Packed>();
  if (pack) {
    *weights = Packed::filter(desc);
    desc.filter = nullptr;
    desc.packed_filter = weights->get();
  }
  return [weights, desc, context] { throw_on_error(gemm8_convolution(&desc, &context)); };
}

}  // namespace

Run prepare(const Workload::Desc& desc, int threads, bool pack) {
  const gemm8_context context = {.size = sizeof context, .num_threads = threads};
  return std::visit([&](const auto& one) { return prepare_one(one, context, pack); }, desc);
}

}  // namespace gemm8::bench
