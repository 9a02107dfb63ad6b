#include "bench/micro/prepared.hpp"

#include <memory>

#include "gemm8/gemm8.hpp"

namespace gemm8::bench {
namespace {

using Run = std::function<void()>;

template <class Desc>
std::shared_ptr<gemm8_plan> make_plan(gemm8_status (*create)(const Desc*, const gemm8_context*,
                                                             gemm8_plan**),
                                      const Desc& desc, const gemm8_context& context) {
  gemm8_plan* plan = nullptr;
  throw_on_error(create(&desc, &context, &plan));
  return {plan, gemm8_plan_destroy};
}

Run runner(const std::shared_ptr<gemm8_plan>& plan, const std::shared_ptr<Packed>& weights,
           int64_t items, const void* a, void* c) {
  return [plan, weights, items, a, c] {
    throw_on_error(gemm8_plan_run(plan.get(), items, a, c, nullptr));
  };
}

Run prepare_product(gemm8_matmul_desc desc, const gemm8_context& context, Packed packed) {
  const auto weights = std::make_shared<Packed>(std::move(packed));
  if (weights->get() != nullptr) {
    desc.b = {};
    desc.packed_b = weights->get();
  }
  return runner(make_plan(gemm8_plan_create, desc, context), weights, desc.m, desc.a.data,
                desc.c.data);
}

Run prepare_one(const gemm8_matmul_desc& desc, const gemm8_context& context, bool pack) {
  return prepare_product(desc, context, pack ? Packed::pack(desc.k, desc.n, desc.b) : Packed());
}

Run prepare_one(const gemm8_elementwise_desc& desc, const gemm8_context& context, bool /*pack*/) {
  return runner(make_plan(gemm8_elementwise_plan_create, desc, context), nullptr, desc.m,
                desc.input.data, desc.output.data);
}

Run prepare_one(gemm8_convolution_desc desc, const gemm8_context& context, bool pack) {
  const auto weights = std::make_shared<Packed>();
  if (pack) {
    *weights = Packed::filter(desc);
    desc.filter = nullptr;
    desc.packed_filter = weights->get();
  }
  return runner(make_plan(gemm8_convolution_plan_create, desc, context), weights, desc.batch,
                desc.input.data, desc.output.data);
}

}  // namespace

Run prepare(const Workload::Desc& desc, int threads, bool pack) {
  const gemm8_context context = {.size = sizeof context, .num_threads = threads};
  return std::visit([&](const auto& one) { return prepare_one(one, context, pack); }, desc);
}

Run prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights, int threads) {
  return prepare_product(desc, {.size = sizeof(gemm8_context), .num_threads = threads},
                         Packed(weights));
}

}  // namespace gemm8::bench
