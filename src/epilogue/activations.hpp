// The activations that need an exponential, as sequences of correctly rounded f32 operations.
//
// Each is written once, against a `Math` that either emits the operation (jit/x86/vector_math.hpp)
// or performs it (src/kernels/portable/math.hpp), so every ISA gives the same bits by construction.
// In each call the first argument is the destination. min and max give their last argument if
// either is NaN, so the order of arguments decides whether NaN passes.
#pragma once

#include <initializer_list>

namespace gemm8::detail {

template <class Math>
class Activations {
 public:
  using Value = typename Math::Value;

  // x is replaced by the result; t, r and p are temporaries.
  Activations(Math& math, Value x, Value t, Value r, Value p)
      : m_(math), x_(x), t_(t), r_(r), p_(p) {}

  // x / (1 + exp(-2u)), which unlike 1 + tanh(u) does not cancel for negative x.
  void gelu_tanh() {
    // Here the exponent rounds to 128, so the divisor is infinite and the result 0.
    raise_to(x_, -10.06F);
    m_.mul(p_, x_, x_);
    m_.set(t_, -0.10294324F);      // -2 log2(e) sqrt(2 / pi) * 0.044715
    m_.fma(t_, p_, -2.30220819F);  // -2 log2(e) sqrt(2 / pi)
    m_.mul(t_, t_, x_);
    one_plus_exp2();
    m_.div(x_, x_, p_);
  }

  // max(x, 0) - |x| Phi(-|x|), with log2 of the normal tail Phi as a polynomial.
  void gelu_erf() {
    m_.bounded_abs(r_, x_, 13.25F);  // the tail is 0 from here on
    polynomial(t_, r_,
               {-1.40810087e-07F, 2.86109571e-06F, 8.21589856e-06F, -0.000658652396F,
                0.00781465136F, -0.0530636087F, -0.45900771F, -1.15112889F, -1.0F});
    m_.max(t_, t_, -127.0F);
    split();
    exp2_of_fraction();
    m_.mul(p_, p_, r_);
    m_.bounded_abs(r_, x_, 13.25F);
    m_.set(t_, 0.0F);
    m_.max(x_, t_, x_);
    m_.subtract_product(x_, r_, p_);
  }

  void sigmoid() {
    m_.mul(t_, x_, -kLog2E);
    m_.min(t_, t_, 128.0F);
    one_plus_exp2();
    m_.set(t_, 1.0F);
    m_.div(p_, t_, p_);
    m_.select_ordered(x_, x_, p_, x_, t_);
  }

  void swish(Value alpha) {
    m_.mul(t_, x_, alpha);
    m_.mul(t_, t_, -kLog2E);
    m_.set(r_, 0.0F);
    m_.select_greater(x_, t_, 127.0F, r_, x_, p_);  // or an infinite x would give inf / inf
    m_.min(t_, t_, 128.0F);                         // after that, since it turns NaN into 128
    one_plus_exp2();
    m_.div(x_, x_, p_);
  }

  // e / (e + 2) with e = exp(2x) - 1, which keeps its relative accuracy near 0.
  void tanh() {
    m_.mul(t_, x_, 2 * kLog2E);
    m_.set(r_, 30.0F);
    m_.min(t_, r_, t_);
    exp2_minus_one();
    m_.add(t_, p_, 2.0F);
    m_.div(x_, p_, t_);
  }

  void elu(Value alpha) {
    m_.mul(t_, x_, kLog2E);
    m_.set(r_, 0.0F);
    m_.min(t_, r_, t_);
    exp2_minus_one();
    m_.mul(p_, p_, alpha);
    m_.select_greater(x_, x_, 0.0F, x_, p_, t_);
  }

  void exp() {
    raise_to(x_, -104.0F);
    m_.set(t_, 89.0F);
    m_.min(x_, t_, x_);
    m_.mul(r_, x_, kLog2E);
    m_.round(r_, r_);
    // x log2(e) - n in two parts, since one rounding of the product would cost 7 bits.
    m_.mul(t_, r_, -1.0F);
    m_.add_product(t_, x_, kLog2E);
    m_.add_product(t_, x_, 1.92596303e-08F);
    exp2_of_fraction();
    // 2^n in two factors, since n runs from -150 to 128.
    m_.mul(t_, r_, 0.5F);
    m_.round(t_, t_);
    m_.sub(r_, r_, t_);
    m_.add(t_, t_, kExponentMaker);
    m_.shift_to_exponent(t_);
    m_.add(r_, r_, kExponentMaker);
    m_.shift_to_exponent(r_);
    m_.mul(p_, p_, t_);
    m_.mul(x_, p_, r_);
  }

  // With z = alpha x, this is (z < 0 ? 0 : x) + log(1 + exp(-|z|)) / alpha, in which nothing
  // overflows before the result does.
  void softplus(Value alpha) {
    m_.mul(t_, x_, alpha);
    m_.mul(t_, t_, -kLog2E);
    m_.set(r_, 0.0F);
    m_.select_greater(x_, t_, 0.0F, r_, x_, p_);
    m_.sub(p_, r_, t_);
    m_.min(t_, t_, p_);
    raise_to(t_, -127.0F);
    split();
    exp2_of_fraction();
    m_.mul(t_, p_, r_);
    log_of_one_plus();
    m_.div(p_, p_, alpha);
    m_.add(x_, x_, p_);
  }

  // x n / (n + 2) with n = e (e + 2) and e = exp(x), which needs neither a logarithm nor tanh.
  void mish() {
    raise_to(x_, -88.0F);  // here e is 0
    m_.mul(t_, x_, kLog2E);
    m_.min(t_, t_, 30.0F);  // the quotient is 1 long before
    split();
    exp2_of_fraction();
    m_.mul(p_, p_, r_);
    m_.add(t_, p_, 2.0F);
    m_.mul(p_, p_, t_);
    m_.add(t_, p_, 2.0F);
    m_.div(p_, p_, t_);
    m_.mul(x_, x_, p_);
  }

 private:
  static constexpr float kLog2E = 1.44269502F;
  // Adding this rounds to an integer n, and leaves n + 127 in the low bits.
  static constexpr float kExponentMaker = 0x1.8p23F + 127;

  // Passes NaN on. Uses r.
  void raise_to(Value value, float least) {
    m_.set(r_, least);
    m_.max(value, r_, value);
  }

  void polynomial(Value result, Value argument, std::initializer_list<float> coefficients) {
    m_.set(result, *coefficients.begin());
    for (auto* next = coefficients.begin() + 1; next != coefficients.end(); ++next) {
      m_.fma(result, argument, *next);
    }
  }

  // From t in [-127.5, 128.5): r = 2^round(t), which is 0 and infinity at the ends; t -= round(t).
  void split() {
    m_.add(r_, t_, kExponentMaker);
    m_.sub(p_, r_, kExponentMaker);
    m_.sub(t_, t_, p_);
    m_.shift_to_exponent(r_);
  }

  // p = (2^t - 1) / t for |t| <= 0.5: a minimax fit with a relative error of 2.1e-8.
  void exp2_slope() {
    polynomial(p_, t_,
               {0.000154035195F, 0.00133907399F, 0.00961823761F, 0.0555035733F, 0.240226492F,
                0.693147182F});
  }

  void exp2_of_fraction() {
    exp2_slope();
    m_.fma(p_, t_, 1.0F);
  }

  // p = 1 + 2^t for t <= 128. Does not pass NaN on.
  void one_plus_exp2() {
    m_.max(t_, t_, -126.0F);
    split();
    exp2_of_fraction();
    m_.fma(p_, r_, 1.0F);
  }

  // p = 2^t - 1 for t <= 127.
  void exp2_minus_one() {
    raise_to(t_, -30.0F);
    split();
    exp2_slope();
    m_.mul(p_, p_, t_);
    m_.sub(t_, r_, 1.0F);
    m_.fma(p_, r_, t_);
  }

  // p = log(1 + t) for t in [0, 1], as t + t^2 q(t): a minimax fit with a relative error of 6.1e-8.
  void log_of_one_plus() {
    polynomial(p_, t_,
               {0.00536482921F, -0.0300658103F, 0.0792045668F, -0.137538046F, 0.191536561F,
                -0.248571634F, 0.33321324F, -0.499996483F});
    m_.mul(p_, p_, t_);
    m_.fma(p_, t_, t_);
  }

  Math& m_;
  Value x_, t_, r_, p_;
};

}  // namespace gemm8::detail
