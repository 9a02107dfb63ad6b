#include "bench/driver/data/epilogue_recipe.hpp"

#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

constexpr double kAny = ref::kInfinity;
constexpr double kCurved = 3;  // gelu and its kin bend within this
constexpr double kLargestIntegerFactor = 4;

double wanted_by_output(const Case& c) {
  switch (c.c.type) {
    case GEMM8_S8:
      return 50;
    case GEMM8_U8:
      return c.c_zero_point ? 50 : 100;
    case GEMM8_F16:
      return 0x1p14;
    case GEMM8_S32:
      return 0x1.8p30;
    default:
      return kAny;
  }
}

// The larger finite bound of a clip; 0 if it has none.
double reach_of(const PostOp& clip) {
  const auto finite = [](double bound) { return std::isfinite(bound) ? std::fabs(bound) : 0; };
  return std::max(finite(clip.alpha), finite(clip.beta));
}

// How much a step without a free scale stretches x, where it is about linear.
double gain_of(const PostOp& op) {
  const auto product = [&] {
    return magnitude_of_bound(op.operand) * magnitude_of_bound(op.operand2);
  };
  switch (op.op) {
    case GEMM8_OP_LINEAR:
      return std::fabs(op.alpha);
    case GEMM8_OP_LEAKY_RELU:
      return std::max(1.0F, std::fabs(op.alpha) / 2);
    case GEMM8_OP_SCALE_SHIFT:
      return magnitude_of_bound(op.operand);
    case GEMM8_OP_MUL:
      return product();
    case GEMM8_OP_DIV:
      return 1 / product();
    default:
      return 1;
  }
}

bool has_free_scale(const PostOp& op) {
  return op.op == GEMM8_OP_SCALE_SHIFT && is_free(op.operand);
}

// `clip_top` is the upper bound of a clip further on, which an activation must let x reach.
double wanted_before(const PostOp& op, double wanted, double clip_top) {
  if (has_free_scale(op)) return kAny;
  const double per_alpha = 1 / std::max(std::fabs(double{op.alpha}), 0x1p-10);
  switch (op.op) {
    case GEMM8_OP_CLIP:
      return reach_of(op) > 0 ? std::min(wanted, 0.6 * reach_of(op)) : wanted;
    case GEMM8_OP_GELU_TANH:
    case GEMM8_OP_GELU_ERF:
    case GEMM8_OP_SWISH:
    case GEMM8_OP_ELU:
    case GEMM8_OP_SOFTPLUS:
    case GEMM8_OP_MISH:
      return std::min(wanted, std::max(kCurved, clip_top / 2));
    case GEMM8_OP_HARDSWISH:  // zero up to -beta / alpha
      return std::min(wanted, std::max({kCurved, clip_top / 2, -3 * op.beta * per_alpha}));
    case GEMM8_OP_TANH:
    case GEMM8_OP_SIGMOID:
    case GEMM8_OP_EXP:
      return 2;
    case GEMM8_OP_HARDSIGMOID:
      return per_alpha * (0.5 + std::fabs(op.beta - 0.5));
    case GEMM8_OP_SQUARE:
      return std::sqrt(wanted);
    case GEMM8_OP_SQRT:
      return wanted * wanted;
    case GEMM8_OP_ROUND:
      return std::min(wanted, 50.0);
    default:
      return gain_of(op) > 0 && gain_of(op) < kAny ? wanted / gain_of(op) : kAny;
  }
}

double magnitude_after(const PostOp& op, double magnitude) {
  switch (op.op) {
    case GEMM8_OP_CLIP:
      return reach_of(op) > 0 ? std::min(magnitude, reach_of(op)) : magnitude;
    case GEMM8_OP_TANH:
    case GEMM8_OP_SIGMOID:
    case GEMM8_OP_HARDSIGMOID:
      return 0.7;
    case GEMM8_OP_EXP:
      return 8;
    case GEMM8_OP_SQUARE:
      return magnitude * magnitude;
    case GEMM8_OP_SQRT:
      return std::sqrt(magnitude);
    default:
      return magnitude * gain_of(op);
  }
}

// Element i is for the input of post-op i, and the last for the input of the output scale.
std::vector<double> wanted_along(const Case& c) {
  std::vector<double> wanted(c.post_ops.size() + 1);
  wanted.back() = is_free(c.c_scale) ? kAny : wanted_by_output(c) * magnitude_of_bound(c.c_scale);
  double clip_top = 0;
  for (size_t i = c.post_ops.size(); i-- > 0;) {
    const PostOp& op = c.post_ops[i];
    wanted[i] = wanted_before(op, wanted[i + 1], clip_top);
    clip_top = has_free_scale(op) ? 0 : clip_top / gain_of(op);
    if (op.op == GEMM8_OP_CLIP && std::isfinite(op.beta)) clip_top = op.beta;
  }
  return wanted;
}

// Whether a fixed addend alone takes x out of the range that the next steps can show.
bool swamps(std::optional<double> addend, double wanted) {
  return addend && !(std::fabs(*addend) < wanted);
}

Recipe::Step choose_step(const PostOp& op, double magnitude, double aim, bool is_unsigned) {
  const auto addend = [](const Operand& operand, double size) {
    return addend_for(operand.type, operand.value, size);
  };
  const auto factor = [](const Operand& operand, double size) {
    Draw draw = scale_near(operand, size);
    draw.has_signs = !operand.value;
    return draw;
  };
  switch (op.op) {
    case GEMM8_OP_SCALE_SHIFT: {
      const double gain = has_free_scale(op) ? aim / magnitude : gain_of(op);
      Draw shift = addend(op.operand2, magnitude * gain);
      if (is_unsigned && !op.operand2.value)
        shift = {.low = shift.high / 2, .high = shift.high * 2};
      return {factor(op.operand, gain), shift};
    }
    case GEMM8_OP_PRELU:
    case GEMM8_OP_MUL:
    case GEMM8_OP_DIV:
      return {factor(op.operand, 1), factor(op.operand2, 1)};
    default:
      return {addend(op.operand, magnitude / magnitude_of_bound(op.operand2)),
              factor(op.operand2, 1)};
  }
}

bool is_degenerate(const PostOp& op, double wanted_after) {
  const bool is_clip = op.op == GEMM8_OP_CLIP;
  const bool adds_beta = op.op == GEMM8_OP_LINEAR || op.op == GEMM8_OP_SUM;
  const bool adds_operand = op.op == GEMM8_OP_ADD || op.op == GEMM8_OP_SUB;
  // benchdnn's bare hardswish and hardsigmoid have alpha and beta 0, and give 0 for every x.
  const bool is_flat = op.op == GEMM8_OP_HARDSWISH && op.alpha == 0 && !(op.beta > 0);
  const bool is_step =
      op.op == GEMM8_OP_HARDSIGMOID && (op.alpha == 0 || !(std::fabs(op.beta - 0.5) < 1.5));
  return is_flat || is_step || (is_clip && !(op.beta - op.alpha > reach_of(op) / 2)) ||
         !(gain_of(op) > 0 && gain_of(op) < kAny) || (adds_beta && swamps(op.beta, wanted_after)) ||
         (adds_operand && swamps(op.operand.value, wanted_after)) ||
         (op.op == GEMM8_OP_SCALE_SHIFT && swamps(op.operand2.value, wanted_after));
}

Draw output_zero_point(const Case& c) {
  if (c.c_zero_point.value) return Draw::constant(*c.c_zero_point.value);
  const double middle = c.c.type == GEMM8_U8 ? 128 : 0;
  return {.low = middle - 40, .high = middle + 40, .avoids_zero = true};
}

// Keeps the arithmetic on magnitudes finite, whatever a case fixes.
double tamed(double magnitude) {
  return magnitude > 0 ? std::clamp(magnitude, 0x1p-60, 0x1p60) : 1;
}

}  // namespace

bool is_free(const Operand& scale) {
  return scale && !scale.value && !scale.is_c && !ref::is_integer(scale.type);
}

double magnitude_of_bound(const Operand& scale) {
  if (scale.value) return std::fabs(*scale.value);
  return scale && ref::is_integer(scale.type) ? (1 + kLargestIntegerFactor) / 2 : 1;
}

Draw scale_near(const Operand& scale, double magnitude) {
  if (scale.value) return Draw::constant(*scale.value);
  if (ref::is_integer(scale.type)) return {.low = 1, .high = kLargestIntegerFactor};
  if (scale.type == GEMM8_F16) magnitude = std::max(magnitude, 0x1p-22);
  return {.low = magnitude / 2, .high = magnitude * 1.5};
}

Draw addend_for(gemm8_type type, std::optional<double> value, double magnitude) {
  if (value) return Draw::constant(*value);
  const bool is_integer = ref::is_integer(type);
  const double reach = is_integer ? std::max(magnitude / 2, 1.0) : magnitude / 2;
  return {.low = -reach, .high = reach, .avoids_zero = is_integer};
}

double wanted_before_epilogue(const Case& c) { return wanted_along(c).front(); }

double aim_for(double wanted, const Case& c) {
  // An integer result shows more of x if x is large.
  const double usual = ref::is_integer(c.c.type) ? 1000 : 8;
  return wanted > 0x1p12 ? usual : wanted;
}

void choose_epilogue(const Case& c, double magnitude, Recipe& recipe) {
  const std::vector<double> wanted = wanted_along(c);
  const bool is_unsigned = c.c.type == GEMM8_U8 && !c.c_zero_point;
  magnitude = tamed(magnitude);
  recipe.bias = addend_for(c.bias.type, c.bias.value, magnitude);
  recipe.is_degenerate |= swamps(c.bias.value, wanted.front());
  for (size_t i = 0; i < c.post_ops.size(); ++i) {
    const PostOp& op = c.post_ops[i];
    const double aim = aim_for(wanted[i + 1], c);
    const Recipe::Step& step =
        recipe.post_ops.emplace_back(choose_step(op, magnitude, aim, is_unsigned));
    recipe.is_degenerate |= is_degenerate(op, wanted[i + 1]);
    if (!recipe.old_c && (op.op == GEMM8_OP_SUM || op.operand.is_c || op.operand2.is_c)) {
      recipe.old_c_type = op.operand2.is_c ? op.operand2.type : op.operand.type;
      recipe.old_c = op.operand2.is_c ? step.operand2 : step.operand;
      if (op.op == GEMM8_OP_SUM) {
        recipe.old_c = addend_for(op.operand.type != 0 ? op.operand.type : c.c.type, std::nullopt,
                                  magnitude / tamed(std::fabs(op.alpha)));
      }
    }
    magnitude = tamed(has_free_scale(op) ? aim : magnitude_after(op, magnitude));
  }
  recipe.c_scale = scale_near(c.c_scale, magnitude / aim_for(wanted_by_output(c), c));
  recipe.c_zero_point = output_zero_point(c);
  if (ref::is_integer(c.c.type) && !is_free(c.c_scale)) {
    // Fixed scales that round nearly everything to zero.
    recipe.is_degenerate |= !(magnitude / magnitude_of_bound(c.c_scale) > 0.4);
  }
  if (const auto zero_point = c.c_zero_point.value) {
    recipe.is_degenerate |= *zero_point < static_cast<double>(ref::lowest(c.c.type) - 50) ||
                            *zero_point > static_cast<double>(ref::highest(c.c.type) + 50);
  }
}

}  // namespace gemm8::driver
