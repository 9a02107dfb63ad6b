#include "products.hpp"

namespace gemm8::ggml {
namespace {

bool continues(const gemm8_matmul_desc& next, const gemm8_matmul_desc& last) {
  return next.packed_b == last.packed_b && next.a.row_stride == last.a.row_stride &&
         next.a.data == static_cast<const float*>(last.a.data) + last.m * last.a.row_stride &&
         next.c.data == static_cast<float*>(last.c.data) + last.m * last.n;
}

}  // namespace

void Products::add(const Weights& weights, int64_t matrix, int64_t m, const float* rows,
                   int64_t row_stride, float* results) {
  const gemm8_matmul_desc desc = {
      .size = sizeof(desc),
      .m = m,
      .n = weights.n(),
      .k = weights.k(),
      .a = {.data = rows, .type = GEMM8_F32, .row_stride = row_stride},
      .packed_b = weights.matrix(matrix).get(),
      .c = {.data = results, .type = GEMM8_F32},
      .propagate_nan = 1,
  };
  // One taller product reads the weights once.
  if (!descs_.empty() && continues(desc, descs_.back())) {
    descs_.back().m += m;
  } else {
    descs_.push_back(desc);
  }
}

void Products::run(const Context& context) {
  // A product alone has less to check, and its threads can share out its blocks.
  if (descs_.size() == 1) return throw_on_error(gemm8_matmul(descs_.data(), &context));
  groups_.clear();
  for (const gemm8_matmul_desc& desc : descs_) {
    groups_.push_back({.desc = &desc, .count = 1, .a = &desc.a.data, .c = &desc.c.data});
  }
  throw_on_error(gemm8_matmul_groups(groups_.data(), std::ssize(groups_), &context));
}

}  // namespace gemm8::ggml
