// Marian's intgemm operators on gemm8, each checked against its own formula. Step by step they
// give the formula's bits. affine_in_one_call() is the faster form, and agrees to rounding.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <gemm8/gemm8.hpp>

#include "checks.hpp"

namespace {

using gemm8::per_column;
using gemm8::row_major;
using gemm8::scalar;
using Floats = std::vector<float>;

// ---- The operators. A multiplier q turns a real value into an integer. -------------------------

float quant_mult(const Floats& x) {
  const gemm8_matrix all = row_major(x.data());
  float scale = 0;
  gemm8::throw_on_error(gemm8_find_quantization(1, static_cast<int64_t>(x.size()), &all,
                                                GEMM8_RANGE_SYMMETRIC, GEMM8_SCALAR, &scale,
                                                nullptr));
  return 1 / scale;
}

// PrepareA: shifted as uint8_t, plain as int8_t.
template <class Byte>
std::vector<Byte> prepare_a(const Floats& x, float q) {
  const int32_t shift = std::is_unsigned_v<Byte> ? 127 : 0;
  std::vector<Byte> result(x.size());
  gemm8::Elementwise pass(1, static_cast<int64_t>(x.size()), row_major(x.data()),
                          row_major(result.data()));
  pass.scale = scalar(&q);
  pass.post_ops = {gemm8::clip(-127, 127)};
  pass.epilogue.c_zero_point = scalar(&shift);
  pass.run();
  return result;
}

gemm8::Packed prepare_b(const Floats& b, int64_t k, int64_t n, float qb) {
  return gemm8::Packed::pack(k, n, row_major(prepare_a<int8_t>(b, qb).data()));
}

// With no bias, PrepareFakeBias.
Floats prepare_bias(const gemm8::Packed& b, const float* bias, float qa, float qb) {
  const gemm8_packed_info info = b.info();
  const float unshift = -((127 / qa) * (127 / qb)) / 127;
  Floats result(info.n);
  gemm8::Elementwise pass(1, info.n, row_major(info.column_sums), row_major(result.data()));
  pass.scale = scalar(&unshift);
  if (bias != nullptr) pass.post_ops = {gemm8::add(per_column(bias))};
  pass.run();
  return result;
}

Floats affine(int64_t m, const std::vector<uint8_t>& a, const gemm8::Packed& b,
              const Floats& prepared_bias, float qa, float qb) {
  const float multiplier = 1 / (qa * qb);
  Floats y(m * b.info().n);
  gemm8::Matmul product(m, row_major(a.data()), b, row_major(y.data()));
  product.a_scale = scalar(&multiplier);
  product.post_ops = {gemm8::add(per_column(prepared_bias.data()))};  // `bias` would round once
  product.run();
  return y;
}

// PrepareA, PrepareBias, AffineOp, the ReLU and the residual. b holds its scale and plain bias.
Floats affine_in_one_call(int64_t m, const Floats& x, float qa, const gemm8::Packed& b,
                          const Floats& residual) {
  const float scale = 1 / qa;
  Floats y(residual.size());
  gemm8::Matmul layer(m, row_major(x.data()), b, row_major(y.data()));
  layer.a_scale = scalar(&scale);
  layer.a_quantization.narrow = 1;
  layer.post_ops = {gemm8::relu(), gemm8::add(row_major(residual.data()))};
  layer.run();
  return y;
}

// ---- Marian's formulas -------------------------------------------------------------------------

int quantized(float x, float q) {
  return static_cast<int>(std::clamp(std::nearbyint(x * q), -127.0F, 127.0F));
}

// Dividing by 1 / q may round to the other side of a tie.
bool is_near_tie(float x, float q) {
  return std::abs(std::abs(x * q - std::nearbyint(x * q)) - 0.5F) < 127 * 2 * FLT_EPSILON;
}

constexpr int64_t kM = 9, kN = 50, kK = 75;  // intgemm would take none of these

}  // namespace

int main() {
  const Floats x = random_values<float>(kM * kK, -4, 4), w = random_values<float>(kK * kN, -1, 1);
  const Floats bias = random_values<float>(kN, -9, 9),
               residual = random_values<float>(kM * kN, -9, 9);
  const float qa = 127 / 3.3F;  // fetchAlpha: from the model, and some of x lies beyond it
  const float qb = quant_mult(w);
  check("QuantMult", 1, 1, [&](int64_t, int64_t) {
    const auto [low, high] = std::minmax_element(w.begin(), w.end());
    return std::abs(qb - 127 / std::max(-*low, *high)) <= 2 * FLT_EPSILON * qb;
  });

  const auto shifted = prepare_a<uint8_t>(x, qa);
  const auto plain = prepare_a<int8_t>(x, qa);
  check("PrepareA", kM, kK, [&](int64_t i, int64_t p) {
    const int64_t at = i * kK + p;
    return plain[at] == quantized(x[at], qa) && shifted[at] == quantized(x[at], qa) + 127;
  });

  const gemm8::Packed b = prepare_b(w, kK, kN, qb);
  const auto b_at = [&](int64_t p, int64_t j) { return quantized(w[p * kN + j], qb); };
  std::vector<int8_t> unpacked(kK * kN);
  b.unpack(row_major(unpacked.data()));
  check("PrepareB", kK, kN,
        [&](int64_t p, int64_t j) { return unpacked[p * kN + j] == b_at(p, j); });

  const Floats prepared = prepare_bias(b, bias.data(), qa, qb),
               fake = prepare_bias(b, nullptr, qa, qb);
  check("PrepareBias, PrepareFakeBias", 1, kN, [&](int64_t, int64_t j) {
    int sum = 0;
    for (int64_t p = 0; p < kK; ++p) sum += b_at(p, j);
    const float correction = static_cast<float>(sum) * (-((127 / qa) * (127 / qb)) / 127);
    return prepared[j] == correction + bias[j] && fake[j] == correction;
  });

  const auto affine_at = [&](int64_t i, int64_t j) {
    int sum = 0;
    for (int64_t p = 0; p < kK; ++p) sum += (quantized(x[i * kK + p], qa) + 127) * b_at(p, j);
    return static_cast<float>(sum) * (1 / (qa * qb)) + prepared[j];
  };
  const Floats y = affine(kM, shifted, b, prepared, qa, qb);
  check("AffineOp", kM, kN, [&](int64_t i, int64_t j) { return y[i * kN + j] == affine_at(i, j); });

  const int32_t shortlist[] = {49, 0, 17};
  const Floats gathered = {prepared[49], prepared[0], prepared[17]};
  const Floats logits = affine(kM, shifted, b.select(shortlist, 3), gathered, qa, qb);
  check("SelectColumnsB", kM, 3,
        [&](int64_t i, int64_t j) { return logits[i * 3 + j] == affine_at(i, shortlist[j]); });

  const float b_scale = 1 / qb;
  const auto weights = gemm8::Packed::pack(kK, kN, row_major(unpacked.data()), scalar(&b_scale), {},
                                           per_column(bias.data()));
  const Floats fused = affine_in_one_call(kM, x, qa, weights, residual);
  check("AffineOp, ReLU and residual in one call", kM, kN, [&](int64_t i, int64_t j) {
    const float expected = std::max(affine_at(i, j), 0.0F) + residual[i * kN + j];
    // Marian adds the shift in integers and takes it away in floats, which costs it some bits.
    float allowed = 4 * FLT_EPSILON *
                    (std::abs(prepared[j]) + std::abs(bias[j]) + std::abs(affine_at(i, j)) +
                     std::abs(expected));
    for (int64_t p = 0; p < kK; ++p) {
      if (is_near_tie(x[i * kK + p], qa)) allowed += std::abs(b_at(p, j) / (qa * qb));
    }
    return std::abs(fused[i * kN + j] - expected) <= allowed;
  });
  return failed_checks;
}
