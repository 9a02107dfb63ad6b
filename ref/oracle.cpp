#include "ref/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ref/epilogue.hpp"
#include "ref/quantize.hpp"

namespace gemm8::ref {
namespace {

// The scale of each row of A, or NaN where the row holds a value that is not finite.
std::vector<float> scales_that_propagate_nan(const gemm8_matmul_desc& desc, const Grid& a,
                                             const Quantized& quantized) {
  std::vector<float> scales(desc.m), row(desc.k);
  for (int64_t i = 0; i < desc.m; ++i) {
    a.read(i, 0, desc.k, row.data());
    const bool is_finite = std::ranges::all_of(row, [](float x) { return std::isfinite(x); });
    scales[i] = is_finite ? quantized.scales[quantized.form == GEMM8_PER_ROW ? i : 0] : NAN;
  }
  return scales;
}

Verdict check_member(const gemm8_matmul_desc& desc, const Locator& locator, Product& product) {
  Source source{.rows = desc.m,
                .columns = desc.n,
                .product = &product,
                .a_scale = locator.floats(desc.a_scale),
                .a_zero_point = locator.integers(desc.a_zero_point),
                .b_scale = locator.floats(desc.b_scale),
                .b_zero_point = locator.integers(desc.b_zero_point)};
  Grid a = locator.matrix(desc.a, desc.k);
  Quantized quantized;
  if (!is_integer(desc.a.type)) {
    quantized =
        quantize(desc.m, desc.k, a, desc.a_quantization, source.a_scale, source.a_zero_point);
    const int64_t step = quantized.form == GEMM8_PER_ROW ? 1 : 0;
    if (desc.propagate_nan != 0) quantized.scales = scales_that_propagate_nan(desc, a, quantized);
    a = grid_over(quantized.bytes, quantized.type, desc.k, 1);
    source.a_scale = grid_over(quantized.scales, GEMM8_F32, desc.propagate_nan != 0 ? 1 : step, 0);
    source.a_zero_point = grid_over(quantized.zero_points, GEMM8_S32, step, 0);
  }
  product.multiply(desc.m, desc.n, desc.k, a, locator.matrix(desc.b, desc.n));
  return check_epilogue(source, desc.epilogue, desc.c, locator);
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
    Verdict verdict = check_member(desc, {index, desc.n, desc.c.data, before}, *product_);
    if (verdict.first_wrong) verdict.first_wrong->batch = member;
    total += verdict;
  }
  return total;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one of three overloads.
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
