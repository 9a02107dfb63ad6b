// The state of benchdnn's options, and their cross product.
#include "bench/driver/case/benchdnn_options.hpp"

#include <algorithm>

namespace gemm8::driver::benchdnn {
namespace {

using Apply = std::function<void(Settings&)>;

template <auto kMember, auto kParse>
Apply assign(std::string_view text) {
  return [value = kParse(text)](Settings& settings) { settings.*kMember = value; };
}

template <Tensor kTensor>
Apply assign_tag(std::string_view text) {
  return [tag = parse_tag(text)](Settings& settings) { settings.tags[kTensor] = tag; };
}

std::optional<DataType> parse_bias_type(std::string_view text) {
  if (text.empty() || text == "undef") return std::nullopt;
  return parse_data_type(text);
}

Mask parse_bias_mask(std::string_view text) {
  return text.empty() ? Settings{}.bias_mask : Mask{parse_mask_bits(text)};
}

bool is_given(std::string_view text) { return !trim(text, ":").empty(); }
bool drops_out(std::string_view text) {
  return is_given(text) && to_number(take_until(text, ':')) != 0.0;
}
bool is_stochastic(std::string_view text) { return text.find("stochastic") != std::string::npos; }

// Options that multiply the cases, and change no integer result.
Apply no_effect(std::string_view /*text*/) {
  return [](Settings&) {};
}

Apply runtime_masks(std::string_view text) {
  const Words masks = split(text, ':');
  if (masks.size() > 2) throw Mistake(quote(text) + " must be one mask or two");
  for (const std::string_view mask : masks) {
    if (!mask.empty()) parse_mask_bits(mask);
  }
  return no_effect(text);
}

Apply mode(std::string_view text) {
  constexpr std::array kModes{"strict", "relaxed", "any",  "bf16", "f16",   "tf32", "f32",
                              "s32",    "library", "user", "true", "false", "0",    "1"};
  for (const std::string_view part : split_fields(text, ":")) parse_word("mode", part, kModes);
  return no_effect(text);
}

Apply reductions(std::string_view text) {
  parse_zero_points(text);  // the same grammar
  return no_effect(text);
}

Direction parse_direction(std::string_view text) {
  constexpr std::array kDirections{"fwd_b", "fwd_d", "fwd_i", "bwd_d", "bwd_w", "bwd_wb", "bwd_dw"};
  const int index = text.empty() ? 0 : parse_word("direction", text, kDirections);
  if (index == 0) return Direction::forward_with_bias;
  return index < 3 ? Direction::forward : Direction::backward;
}

template <int64_t kAbsent>
int64_t parse_count(std::string_view text) {
  return text.empty() ? kAbsent : parse_integer("the count", text, kAbsent, GEMM8_MAX_DIMENSION);
}

template <int kAbsent>
float parse_factor(std::string_view text) {
  return text.empty() ? kAbsent : parse_float("the factor", text);
}

PerTensor<int64_t> parse_leading(std::string_view text) {
  PerTensor<int64_t> leading{};
  for (int64_t& one : leading) one = parse_count<0>(take_until(text, ':'));
  return leading;
}

struct ListOption {
  const char* name;
  Apply (*parse)(std::string_view);
};

// In the order of benchdnn's loops, outermost first.
constexpr std::array kListOptions{
    ListOption{"--dt", assign<&Settings::types, parse_data_types>},
    ListOption{"--dir", assign<&Settings::direction, parse_direction>},
    ListOption{"--alg", no_effect},
    ListOption{"--mb", assign<&Settings::minibatch, parse_count<0>>},
    ListOption{"--bs", assign<&Settings::batch_size, parse_count<1>>},
    ListOption{"--alpha", assign<&Settings::alpha, parse_factor<1>>},
    ListOption{"--beta", assign<&Settings::beta, parse_factor<0>>},
    ListOption{"--ld", assign<&Settings::leading, parse_leading>},
    ListOption{"--runtime-ld", no_effect},
    ListOption{"--brgemm-attr", no_effect},
    ListOption{"--batch-kind", no_effect},
    ListOption{"--stag", assign_tag<kSource>},
    ListOption{"--wtag", assign_tag<kWeights>},
    ListOption{"--dtag", assign_tag<kDestination>},
    ListOption{"--encoding", assign<&Settings::is_sparse, is_given>},
    ListOption{"--grouped", assign<&Settings::grouping, parse_grouping>},
    ListOption{"--strides", assign<&Settings::strides, parse_tensor_strides>},
    ListOption{"--runtime_dims_masks", runtime_masks},
    ListOption{"--attr-oscale", assign<&Settings::output_scale, parse_output_scale>},
    ListOption{"--attr-scales", assign<&Settings::scales, parse_scales>},
    ListOption{"--attr-zero-points", assign<&Settings::zero_points, parse_zero_points>},
    ListOption{"--attr-precomputed-reductions", reductions},
    ListOption{"--attr-post-ops", assign<&Settings::steps, parse_steps>},
    ListOption{"--attr-scratchpad", mode},
    ListOption{"--attr-fpmath", mode},
    ListOption{"--attr-acc-mode", mode},
    ListOption{"--attr-deterministic", mode},
    ListOption{"--attr-dropout", assign<&Settings::has_dropout, drops_out>},
    ListOption{"--attr-rounding-mode", assign<&Settings::rounds_at_random, is_stochastic>},
    ListOption{"--bia-dt", assign<&Settings::bias, parse_bias_type>},
    ListOption{"--bia_mask", assign<&Settings::bias_mask, parse_bias_mask>},
};
constexpr size_t kBiasType = kListOptions.size() - 2;
constexpr size_t kBiasMask = kListOptions.size() - 1;

// These steer oneDNN or benchdnn's own checks, so nobody expects them to act here.
constexpr std::array kToolOptions{"--impl",
                                  "--skip-impl",
                                  "--global-impl",
                                  "--global-skip-impl",
                                  "--check-ref-impl",
                                  "--allow-enum-tags-only",
                                  "--fast-ref",
                                  "--fast-ref-gpu",
                                  "--attr-same-pd-check",
                                  "--mem-check",
                                  "--canonical",
                                  "--summary",
                                  "--verbose"};

constexpr std::array kDrivers{"--matmul", "--brgemm", "--ip", "--conv", "--deconv"};

// These change how benchdnn runs or reports, and get a warning.
struct IdleOption {
  const char* name;
  const char* instead;
};
constexpr std::array kIdleOptions{IdleOption{"--mode", "use the commands check, perf and list"},
                                  IdleOption{"--cold-cache", "give it to perf on the command line"},
                                  IdleOption{"--perf-template", "use --csv or --json"},
                                  IdleOption{"--max-ms-per-prb", "use --time"},
                                  IdleOption{"--fix-times-per-prb", "use --time"},
                                  IdleOption{"--ctx-init", "use --threads"},
                                  IdleOption{"--ctx-exe", "use --threads"},
                                  IdleOption{"--cpu-isa-hints", "use --isa"},
                                  IdleOption{"--repeats-per-prb", "each case runs once"},
                                  IdleOption{"--engine", "cases run on the CPU"},
                                  IdleOption{"--mode-modifier", "it is benchdnn's own"},
                                  IdleOption{"--stream-kind", "it is benchdnn's own"},
                                  IdleOption{"--num-streams", "it is benchdnn's own"},
                                  IdleOption{"--execution-mode", "it is benchdnn's own"},
                                  IdleOption{"--memory-kind", "it is benchdnn's own"}};

// benchdnn mixes "-" and "_", and has changed from one to the other.
const ListOption* find_list_option(std::string_view name) {
  const auto same = [](char a, char b) { return (a == '_' ? '-' : a) == (b == '_' ? '-' : b); };
  for (const ListOption& option : kListOptions) {
    const std::string_view known = option.name;
    if (std::equal(name.begin(), name.end(), known.begin(), known.end(), same)) return &option;
  }
  return nullptr;
}

// The retired --cfg writes u8:s8:f32 as u8s8f32.
std::string with_colons(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c >= 'a' && c <= 'z' && !result.empty() && is_digit(result.back())) result += ':';
    result += c;
  }
  return result;
}

}  // namespace

Options::Options() : lists_(kListOptions.size()) {}

bool Options::needs_value(std::string_view token) {
  const std::string name = lower(token);
  return find_list_option(name) != nullptr || name == "--match" || name == "--cfg" ||
         name == "--batch";
}

void Options::set_list(size_t index, std::string_view values) {
  auto list = std::make_shared<std::vector<Choice>>();
  for (const std::string_view text : split(values, ',')) {
    try {
      list->push_back({std::string(text), kListOptions[index].parse(text)});
    } catch (const Mistake& mistake) {
      throw Mistake(std::string(kListOptions[index].name) + ": " + mistake.what());
    }
  }
  lists_[index] = std::move(list);
}

std::string Options::set(std::string_view token, const Words& other_names) {
  if (needs_value(token)) throw Mistake(quote(token) + " needs '=' and a value, without blanks");
  std::string_view value = token;
  const std::string name = lower(take_until(value, '='));
  if (const ListOption* option = find_list_option(name)) {
    set_list(option - kListOptions.data(), lower(value));
  } else if (name == "--cfg") {
    std::string types = lower(value);
    for (size_t at = 0; (at = types.find("_wino")) != std::string::npos;) types.erase(at, 5);
    set_list(0, with_colons(types));
  } else if (name == "--match") {
    matches_ = parse_pattern(value);
  } else if (name == "--reset") {
    if (name.size() != token.size()) throw Mistake("--reset takes no value");
    lists_ = Options().lists_;
    matches_ = {};
  } else if (find_word(name, kDrivers)) {
    driver_ = name;
  } else if (name == "--start") {
    start_ = value.empty() ? 0 : parse_integer(name, value, 0, INT32_MAX);
  } else if (const IdleOption* idle = find_row(kIdleOptions, name)) {
    if (!value.empty() && lower(value) != "cpu")
      return name + " has no effect here; " + idle->instead;
  } else if (!find_word(name, kToolOptions) &&
             !(name.starts_with("-v") && is_digits(name.substr(2)))) {
    Words known = names_in(kListOptions);
    known.insert(known.end(), {"--batch", "--reset", "--match", "--start"});
    known.insert(known.end(), kDrivers.begin(), kDrivers.end());
    for (const IdleOption& other : kIdleOptions) known.emplace_back(other.name);
    known.insert(known.end(), kToolOptions.begin(), kToolOptions.end());
    known.insert(known.end(), other_names.begin(), other_names.end());
    fail_unknown("option", name, known);
  }
  return {};
}

std::vector<PerTensor<DataType>> Options::types() const {
  if (!lists_[0]) return {parse_data_types("u8:s8:f32")};
  std::vector<PerTensor<DataType>> types;
  for (const Choice& choice : *lists_[0]) types.push_back(parse_data_types(choice.text));
  return types;
}

double Options::count() const {
  const auto size = [&](size_t i) {
    return lists_[i] ? static_cast<double>(lists_[i]->size()) : 1;
  };
  double count = 1;
  for (size_t i = 0; i < kBiasType; ++i) count *= size(i);
  if (!lists_[kBiasType]) return count;
  double biases = 0;
  for (const Choice& choice : *lists_[kBiasType]) {
    biases += parse_bias_type(choice.text) ? size(kBiasMask) : 1;
  }
  return count * biases;
}

void Options::expand(const Problem& problem,
                     const std::function<void(const Settings&)>& visit) const {
  Settings settings{.is_transposed = driver_ == "--deconv"};
  if (problem.layer && driver_.ends_with("conv") && problem.layer->axes[kWidth].kernel == 0) {
    throw Mistake("the convolution " + quote(problem.text) +
                  " needs the size of its kernel, as in kh3");
  }
  if (problem.is_mnk) settings.types = types().front();
  std::string line;  // as benchdnn would show the case, for --match
  const std::function<void(size_t)> choose = [&](size_t index) {
    while (index < lists_.size() && (!lists_[index] || (index == kBiasMask && !settings.bias))) {
      ++index;
    }
    if (index == lists_.size()) {
      if (!matches_ || matches_(line + problem.text)) visit(settings);
      return;
    }
    const size_t length = line.size();
    for (const Choice& choice : *lists_[index]) {
      choice.apply(settings);
      if (matches_ && !choice.text.empty()) {
        line.append(kListOptions[index].name).append("=").append(choice.text).append(" ");
      }
      choose(index + 1);
      line.resize(length);
    }
  };
  choose(0);
}

}  // namespace gemm8::driver::benchdnn
