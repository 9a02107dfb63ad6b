// Parses the values of benchdnn's options.
#include <algorithm>
#include <limits>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"
#include "src/epilogue/ops.hpp"

namespace gemm8::driver::benchdnn {
namespace {

constexpr size_t kMaxSteps = 32;  // benchdnn's own limit
constexpr uint32_t kAllDimensions = ~uint32_t{0};

constexpr std::array kDataTypes{
    DataType{"f32", GEMM8_F32},
    DataType{"f16", GEMM8_F16},
    DataType{"bf16", GEMM8_BF16},
    DataType{"s32", GEMM8_S32, true},
    DataType{"s8", GEMM8_S8, true},
    DataType{"u8", GEMM8_U8, true},
    DataType{"s4", 0, true, 4},
    DataType{"u4", 0, true, 4},
    DataType{"u3", 0, true},
    DataType{"s2", 0, true, 2},
    DataType{"u2", 0, true, 2},
    DataType{"f64", 0},
    DataType{"e8m0", 0},
    DataType{"f8_e5m2", 0},
    DataType{"f8_e4m3", 0},
    DataType{"f4_e2m1", 0},
    DataType{"f4_e3m0", 0},
};

struct Policy {
  const char* name;
  Mask mask;
  bool is_found = false;
};

// The same words mean other dimensions in scales and zero points than in post-ops.
constexpr std::array kParameterPolicies{
    Policy{"common", {}},
    Policy{"host_scalar", {}},
    Policy{"per_oc", {1, true}},
    Policy{"per_dim_1", {1, true}},
    Policy{"per_ocic", {3, true}},
    Policy{"per_tensor", {kAllDimensions}},
    Policy{"mx", {kAllDimensions}, true},
    Policy{"dynamic_fp", {kAllDimensions}, true},
};
constexpr std::array kStepPolicies{
    Policy{"common", {}},
    Policy{"host_scalar", {}},
    Policy{"per_oc", {2}},
    Policy{"per_ocic", {3}},
    Policy{"per_dim_0", {1}},
    Policy{"per_dim_1", {2}},
    Policy{"per_dim_01", {3}},
    Policy{"per_dim_2", {4}},
    Policy{"per_dim_3", {8}},
    Policy{"per_tensor", {kAllDimensions}},
    // Of earlier releases, for four dimensions.
    Policy{"per_mb_spatial", {13}},
    Policy{"per_spatial", {12}},
    Policy{"per_mb_w", {9}},
    Policy{"per_w", {8}},
};

template <class Table>
Policy parse_policy(std::string_view text, const Table& policies) {
  if (is_digits(text)) return {"", {parse_mask_bits(text)}};
  if (const Policy* policy = find_row(policies, text)) return *policy;
  fail_unknown("policy", text, names_in(policies));
}

// Earlier releases marked a value that is given at run time with a star.
std::string_view without_star(std::string_view value) {
  return value.substr(0, value.size() - (value.ends_with('*') ? 1 : 0));
}

// "POLICY[:VALUE][:TYPE[:GROUPS]]".
Parameter parse_parameter(std::string_view text, bool is_scale) {
  const std::string_view word = without_star(take_until(text, ':'));
  const Policy policy = parse_policy(word, kParameterPolicies);
  Parameter parameter{.mask = policy.mask,
                      .type = parse_data_type(is_scale ? "f32" : "s32"),
                      .is_found = policy.is_found};
  const bool lacks_value = text.empty() || find_row(kDataTypes, split(text, ':')[0]) != nullptr;
  if (word == "0" && lacks_value) {
    // As in a log, which has no values. They are drawn.
  } else if (policy.mask.bits == 0 && lacks_value) {
    parameter.value = is_scale ? 1 : 0;
  } else if (policy.mask.bits == 0) {
    const std::string_view value = without_star(take_until(text, ':'));
    using Limits = std::numeric_limits<int32_t>;
    parameter.value = is_scale ? parse_number("the scale", value)
                               : static_cast<double>(parse_integer("the zero point", value,
                                                                   Limits::min(), Limits::max()));
    if (is_scale && !(parameter.value >= 0)) throw Mistake("a scale must not be negative");
  } else if (to_number(without_star(text))) {
    text = {};  // in earlier releases, only a seed for the values that benchdnn draws
  }
  if (!text.empty()) parameter.type = parse_data_type(take_until(text, ':'));
  if (!is_scale && !parameter.type.is_integer)
    throw Mistake("a zero point must be an integer type");
  if (!text.empty()) {
    const auto groups = parse_integers("a group size", text, 1, GEMM8_MAX_DIMENSION);
    if (groups.size() != 2) throw Mistake("groups have two sizes, as in 32x1");
    parameter.groups = {groups[0], groups[1]};
  }
  return parameter;
}

// Splits at '+', but not within a number such as 1e+06.
Words split_entries(std::string_view text) {
  Words entries;
  size_t start = 0;
  for (size_t i = 0; i <= text.size() && !text.empty(); ++i) {
    const bool is_exponent = i >= 2 && text[i - 1] == 'e' && is_digit(text[i - 2]);
    if (i < text.size() && (text[i] != '+' || is_exponent)) continue;
    entries.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return entries;
}

Parameters parse_parameters(std::string_view text, bool is_scale) {
  constexpr std::array kTensors{"src", "wei", "dst", "src0"};
  Parameters parameters;
  for (std::string_view entry : split_entries(text)) {
    const std::string_view tensor = take_until(entry, ':');
    if (tensor.starts_with("attr_post_op_dw_")) continue;  // a case with that post-op is skipped
    std::optional<Parameter>& parameter = parameters[parse_word("tensor", tensor, kTensors) % 3];
    if (parameter) throw Mistake(quote(tensor) + " is given twice");
    parameter = parse_parameter(entry, is_scale);
  }
  return parameters;
}

enum class Family : uint8_t { eltwise, binary, prelu, sum, select, convolution };

struct Algorithm {
  std::string_view name;
  Family family;
  gemm8_op op;
};

const std::vector<Algorithm>& algorithms() {
  static const std::vector<Algorithm> kAlgorithms = [] {
    std::vector<Algorithm> table{{"sum", Family::sum, GEMM8_OP_SUM},
                                 {"prelu", Family::prelu, GEMM8_OP_PRELU},
                                 {"select", Family::select, 0},
                                 {"dw", Family::convolution, 0},
                                 {"logistic", Family::eltwise, GEMM8_OP_SIGMOID},
                                 {"soft_relu", Family::eltwise, GEMM8_OP_SOFTPLUS},
                                 {"srelu", Family::eltwise, GEMM8_OP_SOFTPLUS},
                                 {"clip_v2", Family::eltwise, GEMM8_OP_CLIP}};
    const auto add = [&](Family family, const Words& names) {
      for (const std::string_view name : names) {
        const detail::PostOpRow* same = find_row(detail::kPostOps, name);
        table.push_back({name, family, same == nullptr ? 0 : same->value});
      }
    };
    add(Family::eltwise,
        {"relu", "linear", "clip", "swish", "elu", "pow", "hardsigmoid", "hardswish", "mish",
         "round", "abs", "exp", "log", "sqrt", "square", "tanh", "gelu_erf", "gelu_tanh"});
    add(Family::binary, {"add", "sub", "mul", "div", "min", "max", "eq", "ne", "lt", "le", "gt",
                         "ge", "mul_inplace"});
    return table;
  }();
  return kAlgorithms;
}

const Algorithm& parse_algorithm(std::string_view name) {
  for (const std::string_view prefix : {"eltwise_", "binary_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"_use_dst_for_bwd", "_dst"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  if (const Algorithm* algorithm = find_row(algorithms(), name)) return *algorithm;
  fail_unknown("post-op", name, names_in(algorithms()));
}

// Drops the parameters that the operation does not have, as benchdnn does.
void finish_eltwise(Step& step) {
  if (step.op == 0) return;
  if (step.op == GEMM8_OP_RELU && step.alpha != 0) step.op = GEMM8_OP_LEAKY_RELU;
  const int parameters = detail::post_op_row(step.op).parameters;
  if (parameters < 1) step.alpha = 0;
  if (parameters < 2) step.beta = 0;
}

Step parse_step(std::string_view entry) {
  std::string_view rest = entry;
  const Algorithm& algorithm = parse_algorithm(take_until(rest, ':'));
  const auto next = [&](std::string_view absent) {
    return rest.empty() ? absent : take_until(rest, ':');
  };
  Step step{algorithm.op};
  switch (algorithm.family) {
    case Family::sum:
      step.alpha = parse_float("the scale of sum", next("1"));
      step.beta = parse_float("the zero point of sum", next("0"));
      if (const auto type = next("undef"); type != "undef") step.type = parse_data_type(type);
      break;
    case Family::eltwise:
      step.alpha = parse_float("alpha", next("0"));
      step.beta = parse_float("beta", next("0"));
      parse_float("the retired scale", next("1"));
      finish_eltwise(step);
      break;
    case Family::prelu:
      step.type = DataType{};
      step.mask = parse_policy(next("common"), kStepPolicies).mask;
      break;
    case Family::binary:
      if (rest.empty()) throw Mistake(quote(entry) + " needs a type, as in add:f32");
      step.type = parse_data_type(next(""));
      step.mask = parse_policy(next("common"), kStepPolicies).mask;
      // "grouped" is the layout of a grouped result, whose groups lie one after another.
      if (const auto tag = next(""); tag != "grouped") step.tag = parse_tag(tag);
      if (!rest.empty()) step.strides = parse_integers("a stride", next(""), 0, kMaxStride);
      break;
    case Family::select:  // never run, so the layouts of its two operands do not matter
      parse_data_type(split(next(""), '.')[0]);
      [[fallthrough]];
    case Family::convolution:
      rest = {};
      break;
  }
  if (!rest.empty()) throw Mistake(quote(entry) + " has more parts than this post-op takes");
  return step;
}

// Names such as nc, nhwc or hwio, in the letters a, b, c and so on.
std::string in_plain_letters(std::string_view name) {
  std::string order = "tgnoicdhw";
  std::erase_if(order, [&](char c) { return name.find(c) == std::string_view::npos; });
  std::string letters;
  for (const char c : name)
    letters += static_cast<char>('a' + std::min(order.find(c), order.size()));
  return letters;
}

}  // namespace

DataType parse_data_type(std::string_view text) {
  if (const DataType* type = find_row(kDataTypes, text)) return *type;
  fail_unknown("data type", text, names_in(kDataTypes));
}

PerTensor<DataType> parse_data_types(std::string_view text) {
  if (text.empty()) return {};
  const Words parts = split(text, ':');
  if (parts.size() != 1 && parts.size() != 3) {
    throw Mistake(quote(text) + " must be one data type or three, as in u8:s8:f32");
  }
  return {parse_data_type(parts.front()), parse_data_type(parts[parts.size() / 2]),
          parse_data_type(parts.back())};
}

Tag parse_tag(std::string_view text) {
  if (text.empty() || text == "any" || text == "undef") return {};
  Tag tag{.letters = std::string(text.substr(0, text.find_first_of("0123456789")))};
  tag.is_blocked = tag.letters.size() < text.size();
  const bool is_named = tag.letters.find_first_of("no") != std::string::npos &&
                        tag.letters.find_first_not_of("tgnoicdhw") == std::string::npos;
  if (is_named) tag.letters = in_plain_letters(tag.letters);
  std::string sorted = tag.letters;
  std::sort(sorted.begin(), sorted.end());
  if (sorted.ends_with('x')) sorted.pop_back();
  const bool is_known =
      is_named || text.find_first_not_of("abcdefghijklx0123456789") == std::string_view::npos;
  if (!is_known || tag.letters.empty() || !std::string_view("abcdefghijkl").starts_with(sorted)) {
    fail_unknown("tag", text, {"any", "ab", "ba", "abc", "acb", "abcd", "abdc", "abx"});
  }
  return tag;
}

PerTensor<std::vector<int64_t>> parse_tensor_strides(std::string_view text) {
  PerTensor<std::vector<int64_t>> strides;
  if (text.empty()) return strides;
  const Words parts = split(text, ':');
  if (parts.size() != 3) throw Mistake(quote(text) + " must be SRC:WEI:DST, with both colons");
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].empty()) strides[i] = parse_integers("a stride", parts[i], 0, kMaxStride);
  }
  return strides;
}

std::optional<Parameter> parse_output_scale(std::string_view text) {
  if (text.empty() || text == "none") return std::nullopt;
  return parse_parameter(text, true);
}

Parameters parse_scales(std::string_view text) { return parse_parameters(text, true); }
Parameters parse_zero_points(std::string_view text) { return parse_parameters(text, false); }

std::vector<Step> parse_steps(std::string_view text) {
  std::vector<Step> steps;
  for (const std::string_view entry : split_entries(text)) {
    if (steps.size() == kMaxSteps)
      throw Mistake("more than " + std::to_string(kMaxSteps) + " post-ops");
    steps.push_back(parse_step(entry));
  }
  return steps;
}

// "DIMENSION:COUNT:SIZE+SIZE...[:LARGEST]", or a word for the sizes.
std::optional<Grouping> parse_grouping(std::string_view text) {
  if (trim(text, ":").empty()) return std::nullopt;
  const Words parts = split(text, ':');
  if (parts.size() < 3)
    throw Mistake(quote(text) + " must be DIMENSION:COUNT:SIZES, as in 0:2:8+4");
  Grouping grouping{parse_integer("the dimension", parts[0], 0, kMaxRank) == 0};
  const int64_t count = parse_integer("the count", parts[1], 1, kMaxProducts);
  if (!parts[2].empty() && !is_digit(parts[2][0])) return grouping;
  for (const std::string_view size : split(parts[2], '+')) {
    grouping.sizes.push_back(parse_integer("a size", size, 0, GEMM8_MAX_DIMENSION));
  }
  if (std::ssize(grouping.sizes) != count) {
    throw Mistake("there are " + std::to_string(grouping.sizes.size()) + " sizes for " +
                  std::to_string(count) + " groups");
  }
  return grouping;
}

uint32_t parse_mask_bits(std::string_view text) {
  return static_cast<uint32_t>(parse_integer("a mask", text, 0, GEMM8_MAX_DIMENSION));
}

}  // namespace gemm8::driver::benchdnn
