// Reads the keys that say what a case computes: quantization, operands and post-ops.
#include "bench/driver/case/bare_post_ops.hpp"
#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "src/base/words.hpp"

namespace gemm8::driver {
namespace {

using detail::kFormWords;
using detail::kPostOps;
using detail::kRangeWords;
using detail::kTypeWords;

// The values in AMD's bench.
constexpr double kAmdPreluSlope = 6;
constexpr double kAmdMatrixScale = 2;

Operand scalar(double value) { return {.form = GEMM8_SCALAR, .type = GEMM8_F32, .value = value}; }

template <class Field, class Value>
void set_once(std::optional<Field>& field, Value value, std::string_view key, const char* what) {
  if (field) throw Mistake(std::string(key) + " names its " + what + " twice");
  field = value;
}

std::optional<gemm8_form> find_form(std::string_view word, gemm8_form vector) {
  if (word == "vector" || word == "v") return vector;
  return word == "s" ? GEMM8_SCALAR : find_word(word, kFormWords);
}

[[noreturn]] void fail_unknown_part(std::string_view key, std::string_view part, Words known) {
  known.insert(known.end(), kFormWords.begin(), kFormWords.end());
  known.insert(known.end(), kTypeWords.begin(), kTypeWords.end());
  known.emplace_back("vector");
  fail_unknown("value of " + std::string(key), part, known);
}

// B's groups are those of its format. A's may be others.
KGroups parse_groups(std::string_view key, std::optional<std::string_view> size, gemm8_form form,
                     KAxis axis, const Case& c) {
  if (!size) {
    const bool takes_those_of_b = form == GEMM8_MATRIX && axis != KAxis::none && c.b_format;
    return takes_those_of_b ? KGroups{c.b_format.k_group, axis} : KGroups{};
  }
  if (axis != KAxis::columns || c.kind != Kind::gemm) {
    throw Mistake(std::string(key) + " has a group, which is for a product's a_scale or a_zp");
  }
  if (form != GEMM8_MATRIX && form != GEMM8_PER_COLUMN) {
    throw Mistake(std::string(key) + " has a group, so it must be matrix or per_column");
  }
  return {parse_integer("a group", *size, 1, GEMM8_MAX_DIMENSION), axis};
}

void place_operand(Operand& operand, std::string_view key, std::optional<std::string_view> strides,
                   std::optional<std::string_view> batch, const Case& c) {
  if (operand.form == GEMM8_MATRIX) {
    Matrix matrix = layout::usual_strides(operand, c);
    if (strides) parse_strides(key, *strides, matrix);
    operand.row_stride = matrix.row_stride;
    operand.col_stride = matrix.col_stride;
  } else if (strides) {
    throw Mistake(std::string(key) + " has strides, but is not a matrix");
  }
  if (!batch) return;
  const std::vector<int64_t> dims = layout::operand_batch_dims(c);
  if (dims.empty()) throw Mistake(std::string(key) + " varies over a batch, but there is none");
  operand.batch_strides = batch->empty() ? layout::dense_batch(dims, layout::matrix_of(operand),
                                                               layout::shape_of(operand, c))
                                         : parse_batch_strides(key, *batch, dims);
}

Quantization parse_quantization(const char* key, Keys& keys, gemm8_type source, bool has_scale,
                                gemm8_form vector, bool is_grouped) {
  const auto text = keys.take_value(key);
  if (!layout::is_float(source)) {
    if (text) throw Mistake(std::string(key) + " is for a float operand of a product");
    return {};
  }
  std::optional<int32_t> range;
  std::optional<int32_t> form;
  std::optional<int32_t> type;
  Quantization result;
  for (const std::string_view part : text ? split(*text, ':') : Words{}) {
    if (part == "narrow") {
      result.narrow = true;
    } else if (const auto as_range = find_word(part, kRangeWords)) {
      set_once(range, *as_range, key, "range");
    } else if (const auto as_form = find_form(part, vector); as_form.value_or(0) != 0) {
      set_once(form, *as_form, key, "form");
    } else if (const auto as_type = find_word(part, kTypeWords)) {
      set_once(type, *as_type, key, "type");
    } else {
      Words known(kRangeWords.begin(), kRangeWords.end());
      known.emplace_back("narrow");
      fail_unknown_part(key, part, known);
    }
  }
  const gemm8_range found = type == GEMM8_U8 ? GEMM8_RANGE_ASYMMETRIC : GEMM8_RANGE_SYMMETRIC;
  result.range = range.value_or(has_scale ? GEMM8_RANGE_GIVEN : found);
  // With grouped weights, a bare a_quant is still one scale in all.
  const bool is_along_k = is_grouped && (!text || vector == GEMM8_PER_COLUMN);
  const gemm8_form found_form = is_along_k ? GEMM8_MATRIX : GEMM8_SCALAR;
  result.form = form.value_or(result.range == GEMM8_RANGE_GIVEN ? 0 : found_form);
  result.type = type.value_or(result.range == GEMM8_RANGE_ASYMMETRIC ? GEMM8_U8 : GEMM8_S8);
  return result;
}

PostOp parse_post_op(const detail::PostOpRow& word, const Key& key, const Case& c) {
  PostOp post_op = bare_post_op(word.value);
  if (word.value == GEMM8_OP_PRELU && !key.value) {
    post_op.operand = scalar(kAmdPreluSlope);
    return post_op;
  }
  const std::string text = key.value.value_or(word.operands > 0 ? "vector" : "");
  if (text.empty()) return post_op;

  Words parts = split(text, word.operands > 0 ? '/' : ':');
  if (const auto type = find_word(parts.back(), kTypeWords); type && word.value == GEMM8_OP_SUM) {
    post_op.operand.type = *type;
    parts.pop_back();
  }
  const int most = word.operands + word.parameters;
  if (std::ssize(parts) > most) {
    throw Mistake(key.name + " is given " + quote(text) + ", but takes " +
                  (most == 0 ? "no value" : "at most " + std::to_string(most)));
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    if (word.operands > 0) {
      (i == 0 ? post_op.operand : post_op.operand2) = parse_operand(key.name, parts[i], {}, c);
    } else {
      (i == 0 ? post_op.alpha : post_op.beta) = parse_float("a parameter of " + key.name, parts[i]);
    }
  }
  return post_op;
}

PostOp amd_matrix_op(const Key& key, const Case& c) {
  gemm8_type type = c.c.type == GEMM8_S8 ? GEMM8_S8 : GEMM8_S32;
  if (c.kind == Kind::eltwise) type = c.a.type;
  if (key.value) type = parse_amd_type(*key.value, type);
  return {.op = key.name == "matrix_add" ? GEMM8_OP_ADD : GEMM8_OP_MUL,
          .operand = parse_operand(key.name, "matrix", {type}, c),
          .operand2 = scalar(kAmdMatrixScale)};
}

void read_chain(const Keys& keys, Case& c) {
  for (const Key* key : keys.remaining()) {
    if (key->name == "bias") {
      Operand bias = parse_operand("bias", key->value.value_or("na"), {}, c);
      if (!c.bias && c.post_ops.empty()) {
        c.bias = std::move(bias);
      } else if (bias) {
        c.post_ops.push_back({.op = GEMM8_OP_ADD, .operand = std::move(bias)});
      }
    } else if (key->name == "matrix_add" || key->name == "matrix_mul") {
      c.post_ops.push_back(amd_matrix_op(*key, c));
    } else if (const auto* word = find_row(kPostOps, key->name)) {
      c.post_ops.push_back(parse_post_op(*word, *key, c));
    } else {
      Words known = names_in(kPostOps);
      known.insert(known.end(), {"bias", "matrix_add", "matrix_mul"});
      known.insert(known.end(), keys.names_asked_for().begin(), keys.names_asked_for().end());
      fail_unknown("key", key->name, known);
    }
  }
}

std::optional<PostOp> read_scale_step(Keys& keys, bool is_implied, const Case& c) {
  const auto scale = keys.take_value("scale");
  const auto zp = keys.take_value("zp");
  const auto scale_type = keys.take_value("sf_stor_type");
  const auto zp_type = keys.take_value("zp_stor_type");
  if (!is_implied && !scale && !zp && !scale_type && !zp_type) return std::nullopt;
  const PostOp step{
      .op = GEMM8_OP_SCALE_SHIFT,
      .operand = parse_operand("scale", scale.value_or("vector"),
                               {parse_amd_type(scale_type.value_or("na"), GEMM8_F32)}, c),
      .operand2 =
          parse_operand("zp", zp.value_or(scale == "none" ? "none" : "vector"),
                        {parse_amd_type(zp_type.value_or("na"), scale_step_zp_type(c))}, c)};
  return step.operand || step.operand2 ? std::optional(step) : std::nullopt;
}

}  // namespace

gemm8_type parse_amd_type(std::string_view text, gemm8_type default_type) {
  return text == "na" ? default_type : parse_word("type", text, kTypeWords);
}

void apply_alpha_and_beta(float alpha, float beta, Case& c) {
  if (alpha != 1) {
    if (layout::is_float(c.a.type) && c.kind != Kind::eltwise) {
      throw Mistake("alpha is for an integer A; use the post-op linear");
    }
    if (!c.a_scale) c.a_scale = scalar(1);
    if (c.a_scale.value) *c.a_scale.value *= alpha;
  }
  const bool sums_integers =
      c.kind == Kind::eltwise ? layout::is_integer(c.a.type) : !has_k_groups(c);
  if (beta == 1 && alpha == 1 && c.c.type == GEMM8_S32 && sums_integers && !c.accumulate) {
    c.accumulate = true;
  } else if (beta != 0) {
    c.post_ops.insert(c.post_ops.begin(), {GEMM8_OP_SUM, beta});
  }
}

Operand parse_operand(std::string_view key, std::string_view text, OperandDefaults defaults,
                      const Case& c) {
  std::optional<int32_t> form;
  std::optional<int32_t> type;
  std::optional<std::string_view> strides;
  std::optional<std::string_view> batch;
  std::optional<std::string_view> group;
  Operand operand;
  for (const std::string_view part : split(text, ':')) {
    std::string_view argument = part;
    const std::string_view word = take_until(argument, '@');
    if (part == "c") {
      operand.is_c = true;
    } else if (word == "strides") {
      set_once(strides, argument, key, "strides");
    } else if (word == "batch") {
      set_once(batch, argument, key, "batch strides");
    } else if (word == "group") {
      set_once(group, argument, key, "group");
    } else if (const auto as_form = find_form(part, defaults.vector)) {
      set_once(form, *as_form, key, "form");
    } else if (part == "na" || find_word(part, kTypeWords)) {
      set_once(type, parse_amd_type(part, defaults.type), key, "type");
    } else if (const auto as_number = to_number(part)) {
      set_once(operand.value, *as_number, key, "value");
    } else {
      fail_unknown_part(key, part, {"na", "strides", "batch", "group"});
    }
  }
  if (operand.is_c) {
    if (form || strides || batch || group || operand.value) {
      throw Mistake(std::string(key) + " is C itself, so only its type can be given");
    }
    return {GEMM8_MATRIX,
            type.value_or(c.c.type),
            c.c.row_stride,
            c.c.col_stride,
            c.c.batch_strides,
            std::nullopt,
            true};
  }
  if (form == 0) {
    if (text != "none") throw Mistake(std::string(key) + " is 'none', and can be nothing else");
    return {};
  }
  const gemm8_form usual = operand.value ? GEMM8_SCALAR : defaults.vector;
  operand.form = form.value_or(group ? GEMM8_MATRIX : usual);
  operand.groups = parse_groups(key, group, operand.form, defaults.k_axis, c);
  operand.type = type.value_or(defaults.type);
  place_operand(operand, key, strides, batch, c);
  return operand;
}

void read_arithmetic_keys(Keys& keys, bool always_scales, Case& c) {
  bool names_b_scale = false;
  for (const OperandKey& key : kOperandKeys) {
    if (const auto text = keys.take_value(key.name)) {
      c.*key.member = parse_operand(key.name, *text, key.defaults, c);
      names_b_scale = names_b_scale || key.member == &Case::b_scale;
    }
  }
  read_amd_group_keys(keys, c);
  const WeightFormat& format = c.b_format;
  const auto is_grouped = static_cast<bool>(format);
  if (is_grouped && format.gguf == nullptr && layout::is_byte(c.b.type) && !names_b_scale &&
      !c.b_scale) {
    c.b_scale = layout::group_matrix(GEMM8_F32, {format.k_group, KAxis::rows}, c);
  }
  c.a_quantization = parse_quantization("a_quant", keys, c.kind == Kind::eltwise ? 0 : c.a.type,
                                        static_cast<bool>(c.a_scale), GEMM8_PER_ROW, is_grouped);
  c.b_quantization = parse_quantization("b_quant", keys, c.b.type, static_cast<bool>(c.b_scale),
                                        GEMM8_PER_COLUMN, is_grouped);
  c.accumulate = keys.take_flag("accumulate");
  c.propagate_nan = keys.take_flag("propagate_nan");
  const float alpha = parse_float("alpha", keys.take_value("alpha").value_or("1"));
  const float beta = parse_float("beta", keys.take_value("beta").value_or("0"));
  const bool says_none = keys.take_flag("none");
  const auto scale_step = read_scale_step(keys, always_scales || implies_scale_step(c), c);

  read_chain(keys, c);
  if (says_none && (c.bias || !c.post_ops.empty())) throw Mistake("'none' stands among post-ops");
  if (scale_step) c.post_ops.push_back(*scale_step);
  if (!names_b_scale && implies_b_scale(c)) c.b_scale = {GEMM8_PER_COLUMN, GEMM8_F32};
  apply_alpha_and_beta(alpha, beta, c);
}

}  // namespace gemm8::driver
