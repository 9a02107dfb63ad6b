#include "tests/conformance/true_values.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gemm8::test {
namespace {

// Nine floats in ten are tiny or huge, and need no call to libm. These are good to 1e-15.
constexpr double kTiny = 0x1p-17;

double exp_minus_one(double x) {
  if (std::fabs(x) < kTiny) return x + x * x * (0.5 + x * (1.0 / 6));
  if (x < -40) return -1;
  return x > 710 ? INFINITY : std::expm1(x);
}

double exponential(double x) {
  if (std::fabs(x) < kTiny) return 1 + exp_minus_one(x);
  if (x < -746) return 0;
  return x > 710 ? INFINITY : std::exp(x);
}

double sigmoid(double x) { return 1 / (1 + exponential(-x)); }

double hyperbolic_tangent(double x) {
  if (std::fabs(x) < kTiny) return x - x * x * x * (1.0 / 3);
  return std::fabs(x) > 20 ? std::copysign(1, x) : std::tanh(x);
}

double normal_distribution(double x) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2;
  if (std::fabs(x) < kTiny) return 0.5 + x * (std::numbers::inv_sqrtpi * kRootHalf);
  if (std::fabs(x) > 40) return x > 0 ? 1 : 0;
  return 0.5 * std::erfc(-x * kRootHalf);
}

// x * weight, with the limit 0 at -infinity.
double gated(double x, double weight) { return weight == 0 ? 0 : x * weight; }

double gelu_tanh(double x) {
  const double u = std::numbers::sqrt2 * std::numbers::inv_sqrtpi * x * (1 + 0.044715 * x * x);
  return gated(x, sigmoid(2 * u));  // (1 + tanh u) / 2, which would cancel
}
double gelu_erf(double x) { return gated(x, normal_distribution(x)); }
template <int kAlpha>
double swish(double x) {
  return gated(x, sigmoid(kAlpha * x));
}
double elu(double x) { return x > 0 ? x : exp_minus_one(x); }
template <int kAlpha>
double softplus(double x) {
  const double z = kAlpha * x;
  if (std::fabs(z) < kTiny) return (std::numbers::ln2 + z * (0.5 + z * 0.125)) / kAlpha;
  if (z < -746) return 0;
  return z > 40 ? x : std::log1p(std::exp(z)) / kAlpha;
}
double mish(double x) {
  if (std::fabs(x) < kTiny) return x * (0.6 + x * (0.32 - x * 0.016));
  return gated(x, hyperbolic_tangent(softplus<1>(x)));
}

// The rest are defined by their float operations.
constexpr float kSlope = 0.1F;
constexpr float kSixth = 1.0F / 6;
constexpr float kScale = 0.3F;

double same(double x) { return x; }
double relu(double x) { return x < 0 ? 0 : x; }
double leaky_relu(double x) { return x > 0 ? x : kSlope * x; }
double clip(double x) { return std::clamp(x, -1.5, 6.0); }
double hardsigmoid(double x) {
  return std::clamp(std::fma(kSixth, static_cast<float>(x), 0.5F), 0.0F, 1.0F);
}
double hardswish(double x) { return x * hardsigmoid(x); }
double absolute(double x) { return std::fabs(x); }
double square(double x) { return x * x; }
double root(double x) { return x < 0 ? NAN : std::sqrt(x); }
double round(double x) { return std::nearbyint(x); }
double linear(double x) { return std::fma(static_cast<float>(x), kSlope, kScale); }
template <int kZeroPoint>
double quantize(double x) {
  return std::nearbyint(static_cast<float>(x) / kScale) + kZeroPoint;
}

template <double (*kFunction)(double)>
void each(std::span<const float> x, double* y) {
  for (const float value : x) *y++ = kFunction(value);
}

}  // namespace

const std::vector<FloatFunction>& float_functions() {
  static const std::vector<FloatFunction> functions = {
      {"gelu_tanh", each<gelu_tanh>, true, {GEMM8_OP_GELU_TANH}},
      {"gelu_erf", each<gelu_erf>, true, {GEMM8_OP_GELU_ERF}},
      {"tanh", each<hyperbolic_tangent>, true, {GEMM8_OP_TANH}},
      {"sigmoid", each<sigmoid>, true, {GEMM8_OP_SIGMOID}},
      {"swish_1", each<swish<1>>, true, {GEMM8_OP_SWISH, 1}},
      {"swish_2", each<swish<2>>, true, {GEMM8_OP_SWISH, 2}},
      {"elu", each<elu>, true, {GEMM8_OP_ELU, 1}},
      {"exp", each<exponential>, true, {GEMM8_OP_EXP}},
      {"softplus_1", each<softplus<1>>, true, {GEMM8_OP_SOFTPLUS}},
      {"softplus_minus_3", each<softplus<-3>>, true, {GEMM8_OP_SOFTPLUS, -3}},
      {"mish", each<mish>, true, {GEMM8_OP_MISH}},
      {"relu", each<relu>, false, {GEMM8_OP_RELU}},
      {"leaky_relu", each<leaky_relu>, false, {GEMM8_OP_LEAKY_RELU, kSlope}},
      {"clip", each<clip>, false, {GEMM8_OP_CLIP, -1.5F, 6}},
      {"hardsigmoid", each<hardsigmoid>, false, {GEMM8_OP_HARDSIGMOID, kSixth, 0.5F}},
      {"hardswish", each<hardswish>, false, {GEMM8_OP_HARDSWISH, kSixth, 0.5F}},
      {"abs", each<absolute>, false, {GEMM8_OP_ABS}},
      {"square", each<square>, false, {GEMM8_OP_SQUARE}},
      {"sqrt", each<root>, false, {GEMM8_OP_SQRT}},
      {"round", each<round>, false, {GEMM8_OP_ROUND}},
      {"linear", each<linear>, false, {GEMM8_OP_LINEAR, kSlope, kScale}},
      {"to_f32", each<same>},
      {"to_bf16", each<same>, false, {}, GEMM8_BF16},
      {"to_f16", each<same>, false, {}, GEMM8_F16},
      {"to_s32", each<same>, false, {}, GEMM8_S32},
      {"to_s8", each<same>, false, {}, GEMM8_S8},
      {"to_u8", each<same>, false, {}, GEMM8_U8},
      {"relu_to_u8", each<relu>, false, {GEMM8_OP_RELU}, GEMM8_U8},
      {"quantize_s8", each<quantize<-5>>, false, {}, GEMM8_S8, kScale, -5},
      {"quantize_u8", each<quantize<131>>, false, {}, GEMM8_U8, kScale, 131},
  };
  return functions;
}

}  // namespace gemm8::test
