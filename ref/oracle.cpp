#include "ref/oracle.hpp"

#include <algorithm>
#include <tuple>

#include "ref/epilogue.hpp"
#include "ref/grouped_oracle.hpp"
#include "ref/left_factor.hpp"

namespace gemm8::ref {
namespace {

Verdict check_member(const gemm8_matmul_desc& desc, const Locator& locator, Product& product) {
  if (desc.a_scale.k_group > 0 || desc.a_zero_point.k_group > 0) {
    return check_member_with_grouped_a(desc, locator);
  }
  const LeftFactor a(desc, locator);
  product.multiply(desc.m, desc.n, desc.k, a.values, locator.matrix(desc.b, desc.n));
  const Source source{.rows = desc.m,
                      .columns = desc.n,
                      .product = &product,
                      .a_scale = a.scale,
                      .a_zero_point = a.zero_point,
                      .b_scale = locator.floats(desc.b_scale),
                      .b_zero_point = locator.integers(desc.b_zero_point)};
  return check_epilogue(source, desc.epilogue, desc.c, locator);
}

template <class Check>
Verdict check_batch(const gemm8_matmul_desc& desc, const void* before, const Check& check) {
  int64_t members = desc.m > 0 && desc.n > 0 ? 1 : 0;
  for (int32_t d = 0; d < desc.batch_rank; ++d) members *= desc.batch_dims[d];
  Verdict total;
  std::vector<int64_t> index(desc.batch_rank);
  for (int64_t member = 0; member < members; ++member) {
    int64_t rest = member;
    for (int32_t d = desc.batch_rank - 1; d >= 0; --d) {
      index[d] = rest % desc.batch_dims[d];
      rest /= desc.batch_dims[d];
    }
    Verdict verdict = check(Locator{index, desc.n, desc.c.data, before});
    if (verdict.first_wrong) verdict.first_wrong->batch = member;
    total += verdict;
  }
  return total;
}

}  // namespace

Verdict& Verdict::operator+=(const Verdict& other) {
  elements += other.elements;
  wrong += other.wrong;
  pinned += other.pinned;
  const auto place = [](const Mismatch& at) { return std::tie(at.batch, at.row, at.column); };
  if (other.first_wrong && (!first_wrong || place(*other.first_wrong) < place(*first_wrong))) {
    first_wrong = other.first_wrong;
  }
  return *this;
}

Oracle::Oracle() : product_(std::make_unique<Product>()) {}
Oracle::~Oracle() = default;

Verdict Oracle::check(const gemm8_matmul_desc& desc, const void* before) {
  return check_batch(
      desc, before, [&](const Locator& locator) { return check_member(desc, locator, *product_); });
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one of the overloads.
Verdict Oracle::check(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                      const void* before) {
  return check_batch(desc, before, [&](const Locator& locator) {
    return check_grouped_member(desc, weights, locator);
  });
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one of the overloads.
Verdict Oracle::check(const gemm8_elementwise_desc& desc, const void* before) {
  const Locator locator{{}, desc.n, desc.output.data, before};
  const Source source{.rows = desc.m,
                      .columns = desc.n,
                      .input = locator.matrix(desc.input, desc.n),
                      .a_scale = locator.floats(desc.scale),
                      .a_zero_point = locator.integers(desc.zero_point)};
  return check_epilogue(source, desc.epilogue, desc.output, locator);
}

}  // namespace gemm8::ref
