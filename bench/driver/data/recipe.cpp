// The part of a recipe that concerns the product: the two factors, their zero points and scales.
#include "bench/driver/data/recipe.hpp"

#include "bench/driver/case/layout.hpp"
#include "bench/driver/data/epilogue_recipe.hpp"
#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

constexpr int64_t kFewLines = 8;
constexpr double kSmallestSums = 1.5;  // with less, most sums would be zero

struct Moments {
  double mean = 0;
  double variance = 0;
};

Moments moments_of(const Draw& draw) {
  const double half = (draw.high - draw.low) / 2;
  const double shift = draw.low + half - draw.rest;
  const double square = draw.density * (shift * shift + half * half * variance_of(draw.fill));
  const double mean = draw.density * shift;
  return {draw.rest + mean, square - mean * mean};
}

// A or B. A float one is thought of as the bytes that it becomes, until its scale is known.
class Factor {
 public:
  Factor(const Matrix& matrix, const Quantization& quantization, const Operand& scale,
         const Operand& zero_point, Draw::Lines lines, Fill fill, const WeightFormat& format = {})
      : matrix_(matrix), scale_(scale), zero_point_(zero_point) {
    const bool is_found = quantization.range != GEMM8_RANGE_GIVEN;
    has_free_scale_ = is_free(scale) || (is_found && !matrix.value) || format.gguf != nullptr;
    gemm8_type type = quantization.type != 0 && !is_found ? quantization.type : matrix.type;
    if (!ref::is_integer(type)) type = GEMM8_S8;
    if (type == GEMM8_S32) {
      low_ = INT32_MIN;
      high_ = INT32_MAX;
    } else {
      const layout::Codes codes = layout::codes_of(type, format.bits);
      low_ = codes.least;
      high_ = codes.most;
    }
    values_ = {.low = low_, .high = high_, .fill = fill, .lines = lines};
    if (matrix.value && ref::is_integer(matrix.type)) values_ = Draw::constant(*matrix.value);
    zero_ = Draw::constant(zero_point.value.value_or(0));
    if (draws_zero_point()) {
      zero_ = {.low = std::max(low_, static_cast<double>(ref::lowest(zero_point.type))),
               .high = std::min(high_, static_cast<double>(ref::highest(zero_point.type))),
               .fill = fill};
    }
  }

  bool has_free_scale() const { return has_free_scale_; }
  double bound_scale() const { return has_free_scale_ ? 1 : magnitude_of_bound(scale_); }
  double mean() const { return moments_of(values_).mean - moments_of(zero_).mean; }
  double square_of_line_mean() const { return mean() * mean() + moments_of(zero_).variance; }
  double square() const { return square_of_line_mean() + moments_of(values_).variance; }

  bool is_symmetric() const {
    return values_.density == 1 || values_.low + values_.high == 2.0 * values_.rest;
  }

  // Then all differences have one sign, and about one size.
  bool has_distant_zero_point() const {
    const double distance = std::fabs(zero_point_.value.value_or(0) - (low_ + high_) / 2);
    return distance > (high_ - low_) * 0.6;
  }

  // A lone zero point far from the middle would give every sum the same sign.
  void center_lone_zero_point(int64_t count, int64_t k, double sign, Key key) {
    if (!draws_zero_point() || (zero_point_.form != GEMM8_SCALAR && count > kFewLines)) return;
    const double reach = std::max(1.0, 100 / std::sqrt(static_cast<double>(k + 1)));
    const double near = std::floor((low_ + high_) / 2) + (sign > 0 ? 0 : 2);
    const double far =
        near - sign * static_cast<double>(key.below(static_cast<int64_t>(reach) + 1));
    const auto allowed = [&](double value) { return std::clamp(value, zero_.low, zero_.high); };
    const bool is_scalar = zero_point_.form == GEMM8_SCALAR;
    zero_ = {.low = allowed(is_scalar ? far : std::min(near, far)),
             .high = allowed(is_scalar ? far : std::max(near, far))};
  }

  // Keeps the whole range, but puts some of the values at one end of it, if that is enough.
  void move_mean_to(double target) {
    if (matrix_.value || !ref::is_integer(matrix_.type)) return;
    const double end = target > mean() ? high_ : low_;
    const double share = (target - mean()) / (end - moments_of(values_).mean);
    if (share > 0.6) return;
    values_.density = 1 - share;
    values_.rest = static_cast<int32_t>(end);
  }

  // Draws the values closer to the zero point, or at last makes most of them equal to it.
  // Returns false if there is no room left.
  bool narrow(bool may_thin, int64_t k) {
    if (matrix_.value) return false;
    const double center = std::clamp(std::rint(moments_of(zero_).mean), low_, high_);
    const double half = std::floor((values_.high - values_.low) / 2 * 0.8);
    values_.rest = static_cast<int32_t>(center);
    if (half < 1) {
      if (!may_thin || values_.density * static_cast<double>(k) < 1) return false;
      values_.density *= 0.7;
      return true;
    }
    values_.low = std::clamp(center - half, low_, high_ - 2 * half);
    values_.high = values_.low + 2 * half;
    if (half < 4) values_.fill = Fill::full;
    if (zero_.low < zero_.high) {
      zero_ = {.low = std::max(values_.low, zero_.low),
               .high = std::min(values_.high, zero_.high),
               .density = 0.25,
               .rest = values_.rest};
    }
    return true;
  }

  Recipe::Factor finish(double scale) const {
    Recipe::Factor result{values_, scale_near(scale_, scale), zero_};
    if (ref::is_integer(matrix_.type)) return result;
    // A little past the range, so that a given scale saturates some values.
    const double zero = moments_of(zero_).mean;
    result.values.low = (values_.low - zero) * scale * 1.25;
    result.values.high = (values_.high - zero) * scale * 1.25;
    if (matrix_.value) result.values = Draw::constant(*matrix_.value);
    return result;
  }

 private:
  bool draws_zero_point() const { return zero_point_ && !zero_point_.value; }

  const Matrix& matrix_;
  const Operand& scale_;
  const Operand& zero_point_;
  bool has_free_scale_ = false;
  double low_ = 0;
  double high_ = 0;
  Draw values_;
  Draw zero_;
};

// Zero points off the middle can make nearly every sum negative, which a relu or a u8 result hides.
void lift_negative_sums(const Case& c, Factor& a, Factor& b) {
  const auto terms = static_cast<double>(c.k);
  const double noise = std::sqrt(a.square() * b.square() / terms);  // of the mean of the terms
  if (!(a.mean() * b.mean() < -noise / 2)) return;
  const bool moves_a = std::fabs(a.mean()) < std::fabs(b.mean());
  const double margin = (moves_a ? c.m : c.n) <= kFewLines ? 1.5 : 0.25;
  (moves_a ? a : b).move_mean_to(margin * noise / (moves_a ? b : a).mean());
}

// How many zero points a line has along K.
int64_t runs_of(const Operand& zero_point, const Case& c) {
  const int64_t size = zero_point.groups.size;
  return size > 0 ? std::max<int64_t>((c.k + size - 1) / size, 1) : 1;
}

// Returns the magnitude of x.
double choose_float_input(const Case& c, Fill fill, Recipe& recipe) {
  const double aim = aim_for(wanted_before_epilogue(c), c);
  const double scale = magnitude_of_bound(c.a_scale);
  const double spread = fill == Fill::bell ? 0.25 : 0.4;  // with the gains of the rows
  const double reach = aim / spread / (scale > 0 && std::isfinite(scale) ? scale : 1);
  recipe.a.values = {
      .low = -reach, .high = reach, .fill = fill, .lines = Draw::Lines::rows, .has_specials = true};
  if (c.a.value) recipe.a.values = Draw::constant(*c.a.value);
  recipe.a.scale = scale_near(c.a_scale, 1);
  recipe.is_degenerate |= !(scale > 0 && std::isfinite(scale));
  return aim;
}

// Returns the magnitude of x. An elementwise pass is a product with the number 1.
double choose_sums(const Case& c, Fill fill, Key key, Recipe& recipe) {
  const bool is_pass = c.kind == Kind::eltwise;
  const int64_t k = is_pass ? 1 : c.k;
  const Matrix one{.type = GEMM8_S8, .value = 1};
  Factor a(c.a, c.a_quantization, c.a_scale, c.a_zero_point, Draw::Lines::rows, fill);
  Factor b(is_pass ? one : c.b, c.b_quantization, c.b_scale, c.b_zero_point, Draw::Lines::columns,
           fill, c.b_format);
  // Where both factors have a mean, a positive product of them survives a relu.
  const double coin = (key / "sign").below(2) == 0 ? 1 : -1;
  const auto sign_of = [&](const Factor& f) {
    return std::fabs(f.mean()) < 1 ? coin : std::copysign(1.0, f.mean());
  };
  const int64_t a_runs = runs_of(c.a_zero_point, c), b_runs = runs_of(c.b_zero_point, c);
  a.center_lone_zero_point(c.m * a_runs, k, sign_of(b), key / "za" / k);
  b.center_lone_zero_point(c.n * b_runs, k, sign_of(a), key / "zb" / k);
  const bool may_hide_negatives = !is_pass && (c.c.type == GEMM8_U8 || !c.post_ops.empty());
  const bool has_free_scale = a.has_free_scale() || b.has_free_scale();
  if (may_hide_negatives && has_free_scale && k > 0) lift_negative_sums(c, a, b);

  const auto sum_magnitude = [&, terms = static_cast<double>(k)] {
    const double means = a.square_of_line_mean() * b.square_of_line_mean();
    // Zero points that are drawn for each group give the same error only to the terms of one.
    const double run = terms / static_cast<double>(std::max(a_runs, b_runs));
    const double of_line = (a_runs > 1 ? a.mean() * a.mean() : a.square_of_line_mean()) *
                           (b_runs > 1 ? b.mean() * b.mean() : b.square_of_line_mean());
    const double square = terms * a.square() * b.square() + terms * (run - 1) * means;
    return std::max(std::sqrt(square + terms * (terms - run) * of_line), 0.5);
  };
  const double wanted = wanted_before_epilogue(c);
  double sa = a.bound_scale();
  double sb = b.bound_scale();
  if (has_free_scale) {
    double share = aim_for(wanted, c) / (sum_magnitude() * sa * sb);
    if (!(share > 0 && std::isfinite(share))) share = 1;
    if (a.has_free_scale() && b.has_free_scale()) share = std::sqrt(share);
    if (a.has_free_scale()) sa = share;
    if (b.has_free_scale()) sb = share;
  }
  const auto is_too_large = [&](double slack) {
    return !(sum_magnitude() * sa * sb <= wanted * slack);
  };
  while (is_too_large(1.2) && sum_magnitude() > kSmallestSums) {
    // Thinning comes last, and to A first: a sparse B would hide a wrong column of A.
    const bool has_narrowed = static_cast<int>(a.narrow(false, k)) + b.narrow(false, k) > 0;
    if (!has_narrowed && !a.narrow(true, k) && !b.narrow(true, k)) break;
  }
  const bool is_too_coarse = !has_free_scale && kSmallestSums * sa * sb > wanted;
  recipe.is_degenerate |= is_too_large(4) || is_too_coarse || k == 0 || sa * sb == 0 ||
                          a.has_distant_zero_point() || b.has_distant_zero_point();

  recipe.a = a.finish(sa);
  recipe.b = b.finish(sb);
  // A lone zero would blank the whole result.
  recipe.a.values.avoids_zero = !c.a.value && !is_pass && c.m * k == 1;
  recipe.b.values.avoids_zero = !c.b.value && c.n * k == 1;
  if (may_hide_negatives) {
    // Against an unsigned factor, the sums of a line have the sign of its mean. With few lines, a
    // relu might leave none of them.
    recipe.a.values.leans_up = c.m <= kFewLines && a.is_symmetric();
    recipe.b.values.leans_up = c.n <= kFewLines && b.is_symmetric();
  }
  recipe.offset = addend_for(c.offset.type, c.offset.value, sum_magnitude());
  if (c.accumulate) recipe.old_c = addend_for(GEMM8_S32, std::nullopt, sum_magnitude());
  if (c.offset.value) recipe.is_degenerate |= std::fabs(*c.offset.value) * sa * sb > wanted;
  return sum_magnitude() * sa * sb;
}

}  // namespace

Recipe recipe_for(const Case& c, Fill fill, Key key) {
  Recipe recipe;
  recipe.is_degenerate = c.a.value || c.b.value;
  const bool has_sums = c.kind != Kind::eltwise || ref::is_integer(c.a.type);
  const double magnitude =
      has_sums ? choose_sums(c, fill, key, recipe) : choose_float_input(c, fill, recipe);
  choose_epilogue(c, magnitude, recipe);
  if (c.c.value) {
    recipe.is_degenerate |= recipe.old_c.has_value();
    recipe.old_c = Draw::constant(*c.c.value);
    recipe.old_c_type = 0;
  }
  if (recipe.old_c_type == 0) recipe.old_c_type = c.c.type;
  return recipe;
}

}  // namespace gemm8::driver
