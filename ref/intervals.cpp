// Each post-op as a map of intervals. Rounding never reverses an order, so a step that is monotonic
// on both sides of one point has its extremes at that point or at the ends.
#include "ref/intervals.hpp"

#include "ref/activations.hpp"
#include "ref/loops.hpp"

namespace gemm8::ref {
namespace {

// Both ignore a NaN.
float least(float a, float b) { return a < b || std::isnan(b) ? a : b; }
float greatest(float a, float b) { return a > b || std::isnan(b) ? a : b; }

struct Range {
  float low;
  float high;
};

// `image(x, j)` is the range of results for the value x of element j.
template <class Image>
void map(Intervals& x, float turn, const Image& image) {
  const auto sweep = [&](const Segment<float>& from, Segment<float>& low, Segment<float>& high) {
    vectorized([&, count = x.count, image] {
      Segment<float> lows;
      Segment<float> highs;
      for (int64_t j = 0; j < count; ++j) {
        const Range range = image(from[j], j);
        lows[j] = range.low;
        highs[j] = range.high;
      }
      for (int64_t j = 0; j < count; ++j) x.may_be_nan[j] |= std::isnan(lows[j]) ? 1 : 0;
      std::copy_n(lows.begin(), count, low.begin());
      std::copy_n(highs.begin(), count, high.begin());
    });
  };
  if (x.is_exact) return sweep(x.low, x.low, x.high);

  Segment<float> points[2];
  Segment<float> low;
  Segment<float> high;
  points[0] = x.high;
  vectorized([&, count = x.count, turn] {
    for (int64_t j = 0; j < count; ++j) {
      const float capped = least(turn, x.high[j]);
      points[1][j] = capped > x.low[j] ? capped : x.low[j];  // NaN if the ends are
    }
  });
  sweep(x.low, x.low, x.high);
  for (const Segment<float>& point : points) {
    sweep(point, low, high);
    vectorized([&, count = x.count] {
      for (int64_t j = 0; j < count; ++j) {
        x.low[j] = least(x.low[j], low[j]);
        x.high[j] = greatest(x.high[j], high[j]);
      }
    });
  }
}

// A step that gemm8.h defines to the bit.
template <class Function>
void map_exactly(Intervals& x, const Function& function) {
  map(x, 0, [function](float value, int64_t j) {
    const float y = function(value, j);
    return Range{y, y};
  });
}

// The least f32 that is at least `value`, but for overflow, which rounds to nearest.
float round_upward(double value) {
  const auto nearest = static_cast<float>(value);
  const auto next = std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) +
                                         (std::bit_cast<int32_t>(nearest) < 0 ? -1U : 1U));
  const float finite_next = std::fabs(nearest) < FLT_MAX ? next : nearest;
  return nearest < value ? finite_next : nearest;
}

template <class Function, class Bound>
void map_within(Intervals& x, float turn, const Function& function, const Bound& bound) {
  map(x, turn, [function, bound](float value, int64_t) {
    const double y = function(double{value});
    const double error = std::min(bound(double{value}, y), DBL_MAX);
    return Range{round_upward(y - error), -round_upward(-(y + error))};
  });
  x.is_exact = false;
}

template <class Function>
void map_activation(Intervals& x, float turn, const Function& function) {
  map_within(x, turn, function, [](double, double y) { return activation_bound(y); });
}

void apply_gelu_tanh(Intervals& x) {
  // The tighter bound has a jump at -5, which the ends of an interval would not show.
  const auto function = [](double v) { return gelu_tanh(v); };
  if (!x.is_exact) return map_activation(x, kGeluTanhTurn, function);
  map_within(x, kGeluTanhTurn, function, [](double v, double y) { return gelu_tanh_bound(v, y); });
}

void apply_swish(Intervals& x, double alpha) {
  // The stated bound is for an exact alpha * x. Any other is off by half an ulp, times the slope.
  const double rounding = alpha == 1 || alpha == 2 ? 0 : 0x1p-24;
  map_within(
      x, alpha == 0 ? 0 : static_cast<float>(kSwishTurn / alpha),
      [=](double v) { return gated(v, alpha * v); },
      [=](double v, double y) {
        const double t = clip(alpha * v, -700.0, 700.0);
        return activation_bound(y) +
               rounding * std::min(std::fabs(y * t) * sigmoid(-t), double{FLT_MAX});
      });
}

void apply_softplus(Intervals& x, double alpha) {
  map_within(
      x, 0, [=](double v) { return softplus(v, alpha); },
      [=](double v, double y) {
        if (!(std::fabs(alpha) < 1)) return activation_bound(y);
        // Division by a small alpha magnifies the rounding of the exponent, and underflow.
        const double z = std::min(std::fabs(alpha * v), 700.0);
        const double slack = 0x1p-24 * (1 + 3 * z) * softplus_excess(z) + FLT_MIN;
        return activation_bound(y) + slack / std::fabs(alpha);
      });
}

float hardsigmoid(float x, float alpha, float beta) {
  return clip(std::fma(alpha, x, beta), 0.0F, 1.0F);
}

// The product of two intervals, since rounding makes this parabola ragged.
void apply_hardswish(Intervals& x, float alpha, float beta) {
  const Segment<float> low = x.low;
  const Segment<float> high = x.high;
  map(x, 0, [&, alpha, beta](float v, int64_t j) {
    const float one = v * hardsigmoid(low[j], alpha, beta);
    const float other = v * hardsigmoid(high[j], alpha, beta);
    x.may_be_nan[j] |= std::isnan(one) || std::isnan(other) ? 1 : 0;  // infinity times 0
    return Range{least(one, other), greatest(one, other)};
  });
}

void mark_clipped(Intervals& x, float low, float high) {
  vectorized([&, count = x.count, low, high] {
    for (int64_t j = 0; j < count; ++j) {
      x.was_clipped[j] |= static_cast<int>(x.high[j] <= low) | static_cast<int>(x.low[j] >= high);
    }
  });
}

void apply_clip(Intervals& x, float low, float high) {
  mark_clipped(x, low, high);
  map_exactly(x, [=](float v, int64_t) { return clip(v, low, high); });
}

void apply_binary(const Step& step, Intervals& x) {
  Segment<float> t = x.read<float>(step.operand);
  if (step.operand2) {
    const Segment<float> factor = x.read<float>(step.operand2);
    for (int64_t j = 0; j < x.count; ++j) t[j] *= factor[j];
  }
  switch (step.op) {
    case GEMM8_OP_ADD:
      return map_exactly(x, [&](float v, int64_t j) { return v + t[j]; });
    case GEMM8_OP_SUB:
      return map_exactly(x, [&](float v, int64_t j) { return v - t[j]; });
    case GEMM8_OP_MUL:
      return map_exactly(x, [&](float v, int64_t j) { return v * t[j]; });
    case GEMM8_OP_DIV:
      return map_exactly(x, [&](float v, int64_t j) { return v / t[j]; });
    case GEMM8_OP_MIN:
      return map_exactly(x, [&](float v, int64_t j) { return t[j] < v ? t[j] : v; });
    default:
      return map_exactly(x, [&](float v, int64_t j) { return t[j] > v ? t[j] : v; });
  }
}

}  // namespace

void apply(const Step& step, Intervals& x) {
  const float alpha = step.alpha;
  const float beta = step.beta;
  switch (step.op) {
    case GEMM8_OP_RELU:
      return apply_clip(x, 0, kInfinity);
    case GEMM8_OP_CLIP:
      return apply_clip(x, alpha, beta);
    case GEMM8_OP_LEAKY_RELU:
      return map_exactly(x, [=](float v, int64_t) { return v > 0 ? v : alpha * v; });
    case GEMM8_OP_PRELU: {
      const Segment<float> slope = x.read<float>(step.operand);
      return map_exactly(x, [&](float v, int64_t j) { return v * (v > 0 ? 1 : slope[j]); });
    }
    case GEMM8_OP_GELU_TANH:
      return apply_gelu_tanh(x);
    case GEMM8_OP_GELU_ERF:
      return map_activation(x, kGeluErfTurn, [](double v) { return gelu_erf(v); });
    case GEMM8_OP_TANH:
      return map_activation(x, 0, [](double v) { return 2 * sigmoid(2 * v) - 1; });
    case GEMM8_OP_SIGMOID:
      return map_activation(x, 0, [](double v) { return sigmoid(v); });
    case GEMM8_OP_SWISH:
      return apply_swish(x, alpha);
    case GEMM8_OP_HARDSIGMOID:
      return map_exactly(x, [=](float v, int64_t) { return hardsigmoid(v, alpha, beta); });
    case GEMM8_OP_HARDSWISH:
      return apply_hardswish(x, alpha, beta);
    case GEMM8_OP_ELU:
      return map_activation(x, 0,
                            [=](double v) { return v > 0 ? v : alpha * (exponential(v) - 1); });
    case GEMM8_OP_EXP:
      return map_activation(x, 0, [](double v) { return exponential(v); });
    case GEMM8_OP_SOFTPLUS:
      return apply_softplus(x, alpha == 0 ? 1 : alpha);
    case GEMM8_OP_MISH:
      return map_activation(x, kMishTurn, [](double v) { return mish(v); });
    case GEMM8_OP_ABS:
      return map_exactly(x, [](float v, int64_t) { return std::fabs(v); });
    case GEMM8_OP_SQUARE:
      return map_exactly(x, [](float v, int64_t) { return v * v; });
    case GEMM8_OP_SQRT:
      return map_exactly(x, [](float v, int64_t) { return std::sqrt(v); });
    case GEMM8_OP_ROUND:
      return map_exactly(x, [](float v, int64_t) { return std::nearbyint(v); });
    case GEMM8_OP_LINEAR:
      return map_exactly(x, [=](float v, int64_t) { return std::fma(v, alpha, beta); });
    case GEMM8_OP_SCALE_SHIFT: {
      const Segment<float> scale = x.read<float>(step.operand, 1);
      const Segment<float> shift = x.read<float>(step.operand2);
      return map_exactly(x, [&](float v, int64_t j) { return std::fma(v, scale[j], shift[j]); });
    }
    case GEMM8_OP_SUM: {
      const Segment<float> old = x.read<float>(step.operand);
      return map_exactly(
          x, [&, alpha, beta](float v, int64_t j) { return std::fma(old[j] - beta, alpha, v); });
    }
    default:
      return apply_binary(step, x);
  }
}

}  // namespace gemm8::ref
