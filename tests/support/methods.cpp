#include "tests/support/methods.hpp"

#include <stdexcept>

#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

gemm8_call_info try_shape(const Shape& shape, const gemm8_context& context) {
  const auto [m, n, k] = shape;
  const std::vector<uint8_t> a(m * k);
  const std::vector<int8_t> b(k * n);
  std::vector<int32_t> c(m * n);
  const Packed packed = Packed::pack(k, n, row_major(b.data()));
  Matmul(m, row_major(a.data()), packed, row_major(c.data())).run(context);
  return last_call();
}

Method search(const std::string& name, bool blocked, const gemm8_context& context) {
  for (int64_t k = 64; k <= 8192; k *= 2) {
    for (const int64_t n : {blocked ? 64 : 256, 32}) {
      for (const int64_t m : {32, 6, 4, 64}) {
        const gemm8_call_info call = try_shape({m, n, k}, context);
        if (call.method == name && (call.block_k < k) == blocked) return {name, {m, n, k}, context};
      }
    }
  }
  throw std::runtime_error("no shape that was tried runs as " + name +
                           (blocked ? " with K in blocks" : ""));
}

std::vector<std::string> dot_steps_of(gemm8_isa isa) {
  if (isa == GEMM8_ISA_PORTABLE) return {"portable"};
  if (isa == GEMM8_ISA_AVX2) return {"sign_flip", "sign_table", "sign_mirror"};
  if (isa == GEMM8_ISA_AMX) return {"amx", "vnni"};
  return {"vnni"};
}

}  // namespace

gemm8_context with_tiny_caches(gemm8_context context) {
  context.l1_bytes = 4096;
  context.l2_bytes = 16384;
  return context;
}

std::vector<Method> find_methods(const gemm8_context& context) {
  std::vector<Method> methods;
  for (const std::string& name : dot_steps_of(context.isa)) {
    methods.push_back(search(name, false, context));
    if (name != "portable") methods.push_back(search(name, true, with_tiny_caches(context)));
  }
  return methods;
}

}  // namespace gemm8::test
