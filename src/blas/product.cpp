// Runs a Product: exactly if alpha is 1 and beta 0 or 1, else scaled in double as its owners do.
#include "src/blas/product.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

#include "src/base/float_mode.hpp"

namespace gemm8::blas {
namespace {

constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
constexpr int32_t kHighest = std::numeric_limits<int32_t>::max();

// C' = B' A'
Product transposed_problem(Product p) {
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
  p.a.matrix = transposed(p.a.matrix);
  p.b.matrix = transposed(p.b.matrix);
  p.c = transposed(p.c);
  if (p.offset_form != GEMM8_SCALAR) {
    p.offset_form = p.offset_form == GEMM8_PER_ROW ? GEMM8_PER_COLUMN : GEMM8_PER_ROW;
  }
  return p;
}

Matmul describe_sums(const Product& p, const gemm8_output& sums) {
  Matmul matmul(p.m, p.n, p.k, p.a.matrix, p.b.matrix, sums);
  if (p.b.packed != nullptr) matmul.packed_b = p.b.packed->get();
  if (p.a.zero_point != 0) matmul.a_zero_point = scalar(&p.a.zero_point);
  if (p.b.zero_point != 0) matmul.b_zero_point = scalar(&p.b.zero_point);
  return matmul;
}

// Ties go away from zero, and NaN gives 0.
int32_t round_and_saturate(double x) {
  constexpr double kJustBelowHalf = 0.49999999999999994;
  if (std::isnan(x)) return 0;
  return static_cast<int32_t>(std::clamp<double>(x, kLowest, kHighest) +
                              std::copysign(kJustBelowHalf, x));
}

// The library's epilogue is f32 and rounds ties to even, so it would not match MKL or oneDNN here.
void run_scaled(const Product& p) {
  int64_t count = 0;
  if (__builtin_mul_overflow(p.m, p.n, &count)) throw std::length_error("m x n is too large");
  const auto sums = std::make_unique_for_overwrite<int32_t[]>(count);
  describe_sums(p, row_major(sums.get())).run();

  // A small alpha can bring a sum back that did not fit in 32 bits.
  const auto is_saturated = [](int32_t sum) { return sum == kLowest || sum == kHighest; };
  std::vector<float> wide_sums;
  if (std::any_of(sums.get(), sums.get() + count, is_saturated)) {
    wide_sums.resize(count);
    describe_sums(p, row_major(wide_sums.data())).run();
  }

  const detail::DefaultFloatMode float_mode;
  const int64_t offset_row_stride = p.offset_form == GEMM8_PER_ROW ? 1 : 0;
  const int64_t offset_col_stride = p.offset_form == GEMM8_PER_COLUMN ? 1 : 0;
  for (int64_t i = 0; i < p.m; ++i) {
    for (int64_t j = 0; j < p.n; ++j) {
      const int64_t at = i * p.n + j;
      int32_t& c = p.c.data[i * p.c.row_stride + j * p.c.col_stride];
      double x = sums[at];
      if (is_saturated(sums[at])) x = wide_sums[at];
      x *= p.alpha;
      if (p.beta != 0) x += static_cast<double>(p.beta) * c;
      if (p.rounds_before_offset) x = std::round(x);
      c = round_and_saturate(x + p.offset[i * offset_row_stride + j * offset_col_stride]);
    }
  }
}

void run_with_plain_a(const Product& p) {
  if (p.alpha != 1 || (p.beta != 0 && p.beta != 1)) return run_scaled(p);
  Matmul matmul = describe_sums(p, p.c);
  if (p.offset_form != GEMM8_SCALAR || *p.offset != 0) {
    matmul.epilogue.offset = {p.offset, GEMM8_S32, p.offset_form};
  }
  matmul.epilogue.accumulate = p.beta == 1 ? 1 : 0;
  matmul.run();
}

}  // namespace

void run(const Product& product) {
  // Only B can be read packed. Where there is a choice, it is the one that makes C row-major.
  const bool has_packed_a = product.a.packed != nullptr;
  const bool has_packed_b = product.b.packed != nullptr;
  const bool transpose = has_packed_a == has_packed_b ? product.c.col_stride != 1 : has_packed_a;
  Product p = transpose ? transposed_problem(product) : product;

  std::vector<std::byte> unpacked;
  if (p.a.packed != nullptr) {
    const gemm8_type type = p.a.packed->info().type;
    unpacked.resize(p.m * p.k);
    p.a.packed->unpack({unpacked.data(), type, 1, p.k});
    p.a.matrix = {unpacked.data(), type, p.k, 1};
  }
  run_with_plain_a(p);
}

}  // namespace gemm8::blas
