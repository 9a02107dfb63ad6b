#include "bench/driver/case/dlp_post_ops.hpp"

#include <array>

#include "bench/driver/case/record_fields.hpp"

namespace gemm8::driver::dlp {
namespace {

constexpr size_t kMostValues = 100'000;  // of one key, and chains of one test
constexpr const char* kLacking = ",skip=a_post-op_that_gemm8_lacks";

// In `keys`, {NAME=DEFAULT} stands for each value of a parameter.
struct Operation {
  const char* name;
  std::string_view keys;
};
constexpr std::array kOperations{
    Operation{"elementwise-relu", ",relu"},
    Operation{"elementwise-prelu", ",prelu={alpha=0.1}"},
    Operation{"elementwise-gelu-tanh", ",gelu_tanh"},
    Operation{"elementwise-gelu-erf", ",gelu_erf"},
    Operation{"elementwise-swish", ",swish={alpha=1}"},
    Operation{"elementwise-mish", ",mish"},
    Operation{"elementwise-tanh", ",tanh"},
    Operation{"elementwise-sigmoid", ",sigmoid"},
    Operation{"elementwise-clip", ",clip={alpha=-1}:{beta=6}"},
    Operation{"bias", ",bias={bias_dim=n}:{bias_type=f32}"},
    Operation{"scale", ",scale_shift={scale_factor_len=1}:{scale_factor_type=f32}"},
    Operation{"scale with a zero point",
              ",scale_shift={scale_factor_len=1}:{scale_factor_type=f32}/"
              "{zero_point_len=1}:{zero_point_type=s8}"},
    Operation{"matrix-add", ",add=matrix:{matrix_type=f32}/{scale_factor_len=1}"},
    Operation{"matrix-mul", ",mul=matrix:{matrix_type=f32}/{scale_factor_len=1}"},
    Operation{"groupscale", ",sym_quant_sf={scale_factor_type=f32},group_size={group_size=0}"},
    Operation{"a_quant", ""}};  // a float A is quantized in any case

void check_count(size_t count, const std::string& what) {
  if (count <= kMostValues) return;
  throw Mistake(what + " stands for more than the limit of " + std::to_string(kMostValues) +
                " values");
}

Values each_with_each(const Values& heads, const Values& tails) {
  check_count(heads.size() * tails.size(), "post_operations");
  Values joined;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) joined.push_back(head + tail);
  }
  return joined;
}

std::string in_record_words(const std::string& parameter, const std::string& value) {
  if (parameter.ends_with("_type")) return escape_name(plain_type_name(value));
  if (!parameter.ends_with("_len") && !parameter.ends_with("_dim")) {
    return number_text(parse_float(parameter, value));
  }
  constexpr std::array kLengths{"1", "n", "m"};
  return std::array{"scalar", "per_column", "per_row"}[parse_word(parameter, value, kLengths)];
}

Values variants_of(const YAML::Node& node) {
  if (!node.IsMap() || !node["type"]) throw Mistake("an operation needs a type");
  const YAML::Node given = node["params"];
  const YAML::Node parameters = given && given.IsMap() ? given : YAML::Node(YAML::NodeType::Map);
  std::string name = values_of(node["type"], "type").front();
  if (name == "scale" && (parameters["zero_point_len"] || parameters["zero_point_type"])) {
    name += " with a zero point";
  }
  if (name == "symquant") name = "groupscale";  // as later releases call it
  const Operation* operation = find_row(kOperations, name);
  // Gated activations, and weights that become floats before the product.
  if (name.find("glu") != std::string::npos || name == "woq") return {kLacking};
  if (operation == nullptr) fail_unknown("operation", name, names_in(kOperations));
  Values variants{""};
  for (std::string_view rest = operation->keys; !rest.empty();) {
    variants = each_with_each(variants, {std::string(take_until(rest, '{'))});
    if (rest.empty()) break;
    const std::string parameter(take_until(rest, '='));
    Values values{std::string(take_until(rest, '}'))};
    if (parameters[parameter]) values = values_of(parameters[parameter], parameter);
    for (std::string& value : values) value = in_record_words(parameter, value);
    variants = each_with_each(variants, values);
  }
  return variants;
}

// Every choice of the operations that remain, in every order, after each of `heads`.
void add_arrangements(const Values& heads, const std::vector<Values>& remaining, Values& chains) {
  chains.insert(chains.end(), heads.begin(), heads.end());
  check_count(chains.size(), "post_operations");
  for (size_t i = 0; i < remaining.size(); ++i) {
    std::vector<Values> others = remaining;
    others.erase(others.begin() + static_cast<ptrdiff_t>(i));
    add_arrangements(each_with_each(heads, remaining[i]), others, chains);
  }
}

Values chains_in(const YAML::Node& node) {
  if (!node || node.IsNull()) return {""};
  const YAML::Node list = node.IsMap() ? node["operations"] : node;
  if (!list || list.IsNull()) return {""};
  if (!list.IsSequence() || list.size() > GEMM8_MAX_POST_OPS) {
    throw Mistake("operations must be a list of at most " + std::to_string(GEMM8_MAX_POST_OPS));
  }
  std::vector<Values> operations;
  for (const YAML::Node& operation : list) operations.push_back(variants_of(operation));
  Values chains;
  if (node.IsMap() && node["cartesian"] &&
      parse_yes_or_no("cartesian", values_of(node["cartesian"], "cartesian").front())) {
    add_arrangements({""}, operations, chains);
    return chains;
  }
  chains = {""};
  for (const Values& variants : operations) chains = each_with_each(chains, variants);
  return chains;
}

}  // namespace

Values values_of(const YAML::Node& node, const std::string& key) {
  const auto scalar = [&](const YAML::Node& one) {
    if (one && one.IsScalar() && one.Scalar().size() < 100) return lower(trim(one.Scalar()));
    throw Mistake(key + " must be a value, a list of values, or a range of lb, ub and step");
  };
  Values values;
  if (node.IsSequence()) {
    check_count(node.size(), key);
    for (const YAML::Node& element : node) values.push_back(scalar(element));
  } else if (node.IsMap()) {
    const auto bound = [&](const char* name) {
      return parse_integer(key + '.' + name, scalar(node[name]), -GEMM8_MAX_DIMENSION,
                           GEMM8_MAX_DIMENSION);
    };
    // A step below 1 marks a single value.
    const int64_t step = node["step"] ? bound("step") : 1;
    for (int64_t value = bound("lb"), last = bound("ub"); value <= last; value += step) {
      values.push_back(std::to_string(value));
      check_count(values.size(), key);
      if (step < 1) break;
    }
  } else {
    values.push_back(scalar(node));
  }
  if (values.empty()) throw Mistake(key + " has no values");
  return values;
}

Values chains_of(const YAML::Node& pre_operations, const YAML::Node& post_operations) {
  return each_with_each(chains_in(pre_operations), chains_in(post_operations));
}

}  // namespace gemm8::driver::dlp
