// The true value of each activation, in double, and how far from it a result may be.
#pragma once

#include <cfloat>
#include <numbers>

#include "ref/number.hpp"

namespace gemm8::ref {

// Within 1e-13 of e^x, relatively, for |x| <= 700; beyond, far outside the range of f32. Unlike
// libm's it vectorizes.
inline double exponential(double x) {
  constexpr double kShifter = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  x = clip(x, -700.0, 700.0);
  const double shifted = x * std::numbers::log2e + kShifter;
  const double r = x - (shifted - kShifter) * std::numbers::ln2;
  double series = 1.0 / 39916800;
  for (const double factorial : {3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1}) {
    series = std::fma(series, r, 1 / factorial);
  }
  return series * std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
}

inline double sigmoid(double x) { return 1 / (1 + exponential(-x)); }

// x * sigmoid(t), which goes to 0 where t does to minus infinity.
inline double gated(double x, double t) { return t < -700 ? 0 : x * sigmoid(t); }

inline double gelu_tanh(double x) {
  constexpr double kSqrt2OverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return gated(x, 2 * kSqrt2OverPi * (x + 0.044715 * x * x * x));
}

inline double gelu_erf(double x) {
  return x < -40 ? 0 : 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
}

// How far softplus is above max(z, 0).
inline double softplus_excess(double z) { return std::log1p(exponential(-std::fabs(z))); }

inline double softplus(double x, double alpha) {
  return (alpha * x < 0 ? 0 : x) + softplus_excess(alpha * x) / alpha;
}

inline double mish(double x) { return x < -700 ? 0 : x * std::tanh(softplus(x, 1)); }

// Where each has its minimum; swish's is for alpha = 1.
inline constexpr float kGeluTanhTurn = -0.7524614F;
inline constexpr float kGeluErfTurn = -0.7517915F;
inline constexpr float kSwishTurn = -1.2784645F;
inline constexpr float kMishTurn = -1.1924312F;

inline double activation_bound(double y) { return 3e-7 * std::max(std::fabs(y), 1.0); }

inline double gelu_tanh_bound(double x, double y) {
  const double relative = std::max(1e-5 * std::fabs(y), double{FLT_MIN});
  return x >= -5 ? std::min(relative, activation_bound(y)) : activation_bound(y);
}

}  // namespace gemm8::ref
