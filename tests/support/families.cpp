#include "tests/support/families.hpp"

#include <stdexcept>

#include "src/kernels/family.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

FamilyCase checked_case(const Shape& shape, const gemm8_context& context, bool is_blocked) {
  const auto [m, n, k] = shape;
  const std::vector<uint8_t> a(m * k);
  const std::vector<int8_t> b(k * n);
  std::vector<int32_t> c(m * n);
  const Packed packed = Packed::pack(k, n, row_major(b.data()));
  Matmul(m, row_major(a.data()), packed, row_major(c.data())).run(context);
  const gemm8_call_info call = last_call();
  if (call.method != std::string(context.family) || (call.block_k < k) != is_blocked) {
    throw std::runtime_error(std::string(context.family) + " did not run as it was asked to");
  }
  return {context.family, shape, context};
}

}  // namespace

gemm8_context with_tiny_caches(gemm8_context context) {
  context.l1_bytes = 4096;
  context.l2_bytes = 16384;
  return context;
}

gemm8_context with_family(gemm8_context context, const char* name) {
  context.family = name;
  return context;
}

std::vector<const char*> families_of(gemm8_isa isa) {
  std::vector<const char*> names;
  for (const detail::KernelFamily* family : detail::all_families()) {
    if (family->isas.has(static_cast<detail::Isa>(isa))) names.push_back(family->name);
  }
  return names;
}

std::vector<FamilyCase> family_cases(const gemm8_context& context) {
  std::vector<FamilyCase> cases;
  for (const detail::KernelFamily* family : detail::all_families()) {
    if (!family->isas.has(static_cast<detail::Isa>(context.isa)) ||
        family->kind != detail::Kind::product || family->applies != nullptr ||
        family->takes_groups) {
      continue;
    }
    const gemm8_context forced = with_family(context, family->name);
    cases.push_back(checked_case({32, 256, 64}, forced, false));
    cases.push_back(checked_case({32, 64, 256}, with_tiny_caches(forced), true));
  }
  return cases;
}

}  // namespace gemm8::test
