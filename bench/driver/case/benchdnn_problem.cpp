// Parses benchdnn's problems.
#include <algorithm>
#include <map>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"

namespace gemm8::driver::benchdnn {
namespace {

// In lower case, without blanks, the name and the "_" before it.
std::string sizes_of(std::string_view problem) {
  std::string sizes = lower(problem.substr(0, problem.find_first_of("nN")));
  std::erase(sizes, ' ');
  if (sizes.ends_with('_')) sizes.pop_back();
  return sizes;
}

// 0 if the text is no list of sizes.
size_t count_tensors(const std::string& sizes) {
  const Words tensors = split(sizes, ':');
  const bool is_sizes =
      is_digits(tensors[0].substr(0, 1)) && tensors[0].find('x') != std::string::npos;
  return is_sizes ? tensors.size() : 0;
}

void read_tensors(const std::string& sizes, Problem& problem) {
  std::vector<std::vector<int64_t>> tensors;
  for (const std::string_view text : split(sizes, ':')) {
    const auto& dims = tensors.emplace_back(parse_integers("a size", text, 0, kMaxCaseBytes));
    if (dims.size() < 2 || dims.size() > kMaxRank) {
      throw Mistake("each tensor of " + quote(sizes) + " must have 2 to " +
                    std::to_string(kMaxRank) + " dimensions");
    }
  }
  if (tensors.size() == 1) {
    problem.is_mnk = true;
    tensors = {{tensors[0][0], tensors[0][2]}, {tensors[0][2], tensors[0][1]}};
  }
  problem.source = tensors[0];
  problem.weights = tensors[1];
  if (tensors.size() == 3) problem.destination = tensors[2];
}

constexpr std::array kLayerKeys{"g",  "mb", "ic", "oc", "id", "ih", "iw", "od", "oh", "ow", "kd",
                                "kh", "kw", "sd", "sh", "sw", "pd", "ph", "pw", "dd", "dh", "dw"};

bool is_layer(const std::string& sizes) {
  const size_t digit = sizes.find_first_of("0123456789");
  return digit != std::string::npos && find_word(sizes.substr(0, digit), kLayerKeys) &&
         sizes.find("ic") != std::string::npos && sizes.find("oc") != std::string::npos;
}

using Numbers = std::map<std::string, int64_t>;

Numbers numbers_of(std::string_view sizes) {
  Numbers numbers;
  for (; !sizes.empty(); sizes = trim(sizes, "_")) {
    const std::string key(sizes.substr(0, sizes.find_first_of("-0123456789")));
    parse_word("size", key, kLayerKeys);
    sizes.remove_prefix(key.size());
    const std::string_view digits = sizes.substr(0, sizes.find_first_not_of("-0123456789"));
    sizes.remove_prefix(digits.size());
    // oneDNN's logs may show a negative padding.
    const bool is_signed = key[0] == 'p';
    const bool may_be_zero = key[0] == 'd' || key == "mb" || key[0] == 'o';
    const int64_t least = is_signed ? -GEMM8_MAX_DIMENSION : may_be_zero ? 0 : 1;
    // benchdnn tests sizes beyond 31 bits. Such a case is skipped.
    const bool may_be_long = key[0] == 'i' || key == "oc";
    numbers[key] =
        parse_integer(key, digits, least, may_be_long ? kMaxCaseBytes : GEMM8_MAX_DIMENSION - 1);
  }
  return numbers;
}

// An absent output follows from the padding, and an absent padding from the output.
std::optional<Axis> axis_of(const Numbers& numbers, char letter) {
  const auto find = [&](char what, int64_t absent) {
    const auto found = numbers.find({what, letter});
    return found != numbers.end() ? found->second : absent;
  };
  Axis axis{find('i', 0), find('o', 0), find('k', 0), find('s', 1), find('p', 0), find('d', 0) + 1};
  if (axis.input + axis.output + axis.kernel == 0) return std::nullopt;
  if (axis.input == 0) throw Mistake(std::string("the size i") + letter + " is missing");
  if (axis.kernel == 0) return axis;
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  if (axis.output == 0) {
    axis.output = (axis.input + 2 * axis.pad - reach) / axis.stride + 1;
  } else if (!numbers.contains({'p', letter})) {
    axis.pad = ((axis.output - 1) * axis.stride + reach - axis.input) / 2;
  }
  if (axis.output <= 0) throw Mistake("the kernel is larger than the padded input");
  return axis;
}

Layer parse_layer(const std::string& sizes) {
  Numbers numbers = numbers_of(sizes);
  numbers.insert({{"mb", 2}, {"g", 1}});
  Layer layer{numbers["mb"], numbers["g"], numbers["ic"], numbers["oc"]};
  if (layer.out_channels == 0 || layer.in_channels == 0 || layer.in_channels % layer.groups != 0 ||
      layer.out_channels % layer.groups != 0) {
    throw Mistake("ic and oc of " + quote(sizes) + " must be multiples of g, above 0");
  }
  // A missing inner dimension is like the one before it, and a missing outer one is flat.
  std::optional<Axis> previous;
  for (const AxisName name : {kDepth, kHeight, kWidth}) {
    const std::optional<Axis> own = axis_of(numbers, "dhw"[name]);
    if (own && previous && (own->kernel == 0) != (previous->kernel == 0)) {
      throw Mistake(quote(sizes) + " has a kernel in only some of its dimensions");
    }
    if (own) previous = own;
    if (previous) ++layer.spatial_rank;
    layer.axes[name] = previous.value_or(Axis{});
  }
  if (!previous) layer.axes[kWidth].kernel = 0;
  return layer;
}

}  // namespace

bool looks_like_problem(std::string_view token) {
  const std::string sizes = sizes_of(token);
  return count_tensors(sizes) == 2 || is_layer(sizes);
}

bool may_be_problem(std::string_view token) {
  const std::string sizes = sizes_of(token);
  const size_t tensors = count_tensors(sizes);
  return looks_like_problem(token) || tensors == 3 ||
         (tensors == 1 && split(sizes, 'x').size() == 3);
}

Problem parse_problem(std::string_view token) {
  if (!may_be_problem(token)) {
    throw Mistake("cannot read " + quote(token) +
                  "; a problem is MxK:KxN, MxNxK or like mb1ic3ih8oc4kh3, an option starts with -- "
                  "and a comment with #");
  }
  Problem problem{.text = std::string(token)};
  if (const std::string sizes = sizes_of(token); is_layer(sizes)) {
    problem.layer = parse_layer(sizes);
  } else {
    read_tensors(sizes, problem);
  }
  if (const size_t mark = token.find_first_of("nN"); mark != std::string_view::npos) {
    // Some of oneDNN's own files name every model that has the layer.
    problem.name = trim(token.substr(mark + 1), "\"").substr(0, kMaxNameBytes);
  }
  return problem;
}

}  // namespace gemm8::driver::benchdnn
