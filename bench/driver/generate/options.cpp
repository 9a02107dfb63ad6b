#include "bench/driver/generate/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/driver/case/read.hpp"

namespace gemm8::driver {
namespace {

// The options that are not simply keys, in their order. Keys follow.
enum : size_t {
  kKind,
  kM,
  kN,
  kK,
  kA,
  kB,
  kC,
  kLayoutA,
  kLayoutB,
  kLayoutC,
  kWeights,
  kFormat,
  kFirstKey
};

Option split(const std::string& words) {
  Option result(1);
  for (const char letter : words) {
    if (letter == ' ') {
      result.emplace_back();
    } else {
      result.back() += letter;
    }
  }
  return result;
}

// No key, or the key with one of the values.
Option key_with(const std::string& key, const std::string& values) {
  Option option = {""};
  const std::string start = key + "=";
  for (const std::string& value : split(values)) option.push_back(start + value);
  return option;
}

std::vector<Option> make_options() {
  const Option layouts = split("usual padded transposed transposed_padded strided");
  const Option activations = split(
      " relu leaky_relu=0.125 prelu=per_column clip clip=0:6 gelu_tanh gelu_erf tanh sigmoid "
      "swish=1 swish=2 hardsigmoid hardswish elu exp abs square abs,sqrt round linear=1.5:-2 "
      "softplus softplus=-0.25 mish");
  const Option arithmetic = split(
      " add=scalar:s8 add=per_row:bf16 add=matrix:f32 add=matrix:u8/scalar add=c "
      "sub=per_column:f16 "
      "sub=matrix:s32:batch mul=scalar mul=per_row:s8 mul=matrix:bf16 div=per_column "
      "min=matrix:f16 "
      "max=per_row sum sum=0.5:3 scale_shift=per_column/per_column:s8 scale_shift=scalar/per_row");
  return {
      // N stands for n.
      split(" eltwise eltwise,in_place conv=2x7x6x5,kernel=3x2,pad=1x0x2x1 "
            "conv=1x9x11xN,groups=N,kernel=3x3,pad=1,stride=1x2 "
            "conv=1x12x9x24,groups=2,kernel=2x3,dilation=2x1,stride=2 conv=3x4x5x40 "
            "conv=2x3x4x5x8,kernel=2x3x2,stride=1x2x1,pad=same conv=3x21x12,kernel=5,pad=4x0 "
            "call=plan call=plan_desc call=gemm batch=3 batch=2x3,b_batch=0 batch=3,a_batch=0 "
            "pointers=3 pointers=2,shared_b pointers=2,more_groups=1x5x19x33/2x1x40x7"),
      split("9-40 1-1 2-8 41-200"),
      split("17-70 1-1 2-16 71-300"),
      split("5-64 1-4 65-300 301-1500"),
      split("u8 s8 f32 bf16 f16 s32"),
      split("s8 u8 f32 bf16"),
      split("s32 s8 u8 f32 bf16 f16"),
      layouts,
      layouts,
      layouts,
      key_with("weights", "packed packed,pack_operands serialized mapped packed,shortlist=333"),
      split(" gguf=Q4_0 gguf=Q4_1 gguf=Q5_0 gguf=Q5_1 gguf=Q8_0 gguf=IQ4_NL gguf=MXFP4 gguf=Q2_K "
            "gguf=Q3_K gguf=Q4_K gguf=Q5_K gguf=Q6_K k_group=4 k_group=256,g_idx "
            "k_group=8,bits=4,codes=gptq,g_idx k_group=32,bits=4,codes=dense k_group=2000,bits=4 "
            "k_group=64,bits=4,codes=awq,biased_codes k_group=48,bits=2,codes=dense"),
      key_with("a_quant",
               "symmetric:per_row symmetric_full:per_row asymmetric asymmetric:per_row "
               "given:u8 given:narrow"),
      key_with("b_quant", "symmetric:per_column symmetric_full asymmetric:per_column given:u8"),
      key_with("a_scale",
               "scalar per_row per_row:bf16:batch group@64:f16:batch per_column:group@12"),
      key_with("a_zp", "scalar per_row per_row:u8:batch per_column 300 -2147483648 group@32:s8"),
      key_with("b_scale", "none scalar per_column per_column:f16:batch matrix:bf16:batch"),
      key_with("b_zp", "scalar per_column per_column:s8:batch -129 matrix:batch"),
      key_with("offset", "scalar per_row per_column per_column:s8"),
      {"", "accumulate"},
      key_with("bias", "f32 bf16 f16 s8 u8 s32 scalar per_row matrix per_column:batch"),
      activations,
      arithmetic,
      split(" relu gelu_tanh tanh clip linear=-0.5:1 add=matrix mul=per_column"),
      key_with("c_scale", "scalar per_row per_column"),
      key_with("c_zp", "scalar per_row per_column:u8"),
      {"", "unaligned"},
      {"", "l1_bytes=4096,l2_bytes=16384"},
  };
}

int64_t size_in(const std::string& range, Key key) {
  const int64_t least = std::stol(range);
  return least + key.below(std::stol(range.substr(range.find('-') + 1)) - least + 1);
}

std::string strides_key(const char* name, const std::string& layout, Shape shape, bool by_columns) {
  if (layout == "usual") return "";
  by_columns ^= layout.starts_with("transposed");
  const int64_t inner = layout == "strided" ? 2 : 1;
  const int64_t outer =
      (by_columns ? shape.rows : shape.columns) * inner + (layout == "transposed" ? 0 : 3);
  return fmt::format(",{}_strides={}x{}", name, by_columns ? inner : outer,
                     by_columns ? outer : inner);
}

std::string replaced(std::string text, const std::string& part, const std::string& with) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) {
    text.replace(at, part.size(), with);
  }
  return text;
}

// Throws InputError.
Case parse_choices(const Choices& choices, Key key) {
  const auto word = [&](size_t option) -> const std::string& {
    return options()[option][choices[option]];
  };
  const bool is_pass = word(kKind).starts_with("eltwise");
  const bool is_conv = word(kKind).starts_with("conv");
  int64_t n = size_in(word(kN), key / "n");
  if (word(kKind).find("groups=2") != std::string::npos) n += n % 2;
  if (word(kFormat).find("awq") != std::string::npos) n = (n + 7) / 8 * 8;
  const int64_t block = word(kFormat).ends_with("_K")       ? 256
                        : word(kFormat).starts_with("gguf") ? 32
                                                            : 1;
  const auto sized = [&](size_t option, bool is_derived, int64_t unit = 1) {
    if (is_derived && choices[option] != 0) throw InputError("the kind settles this size");
    const int64_t size = size_in(word(option), key / option);
    return is_derived ? "-" : std::to_string((size + unit - 1) / unit * unit);
  };
  if (is_pass && choices[kB] != 0) throw InputError("a pass has no B");
  // B is usually stored by columns, which is the one way that a convolution takes it.
  const std::string head =
      fmt::format("r n {} n {} {} {} {} - - - ", is_pass ? 'n' : 't', choices[kWeights] ? 'r' : 'n',
                  sized(kM, is_conv), n, sized(kK, is_conv || is_pass, block));
  const std::string kind = replaced(replaced(word(kKind), "N", std::to_string(n)), "eltwise", "");
  const Case plain =
      from_line(head + (is_pass ? "f32of32:" : "u8s8s32os32:") + (is_conv ? kind : ""));

  std::string line =
      head + word(kA) + (is_pass ? "" : word(kB) + "s32") + "o" + word(kC) + ":" + kind;
  line += strides_key("a", word(kLayoutA), shape_of_a(plain), false);
  line += strides_key("b", word(kLayoutB), shape_of_b(plain), true);
  line += strides_key("c", word(kLayoutC), {plain.m, n}, false);
  for (size_t option = kWeights; option < choices.size(); ++option) line += "," + word(option);
  const bool has_members = kind.starts_with("batch") || kind.starts_with("pointers");
  // Without a scale, an 8-bit result would get AMD's scale step.
  return from_line((has_members ? line : replaced(line, ":batch", "")) + ",scale=none");
}

}  // namespace

const std::vector<Option>& options() {
  static const std::vector<Option> kOptions = make_options();
  return kOptions;
}

std::optional<Case> case_from(const Choices& choices, Key key) {
  try {
    return parse_choices(choices, key);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

const std::vector<Choices>& starting_points() {
  static const std::vector<Choices> kPoints = [] {
    constexpr size_t kFloat = 2;
    constexpr size_t kScaleA = kFirstKey + 2;
    constexpr size_t kScaleB = kFirstKey + 4;
    std::vector<Choices> points;
    for (unsigned bits = 0; bits < 32; ++bits) {
      const auto has = [&](int bit) { return size_t{(bits >> bit) & 1}; };
      if (has(1) > has(0) || has(3) > has(2)) continue;
      Choices& point = points.emplace_back(options().size());
      point[kA] = has(0) * kFloat;
      point[kScaleA] = has(1);
      point[kB] = has(2) * kFloat;
      point[kWeights] = has(2);
      point[kScaleB] = has(3) * 2;
      point[kC] = has(4);
    }
    points.emplace_back(options().size())[kWeights] = 1;
    for (const size_t a_type : {size_t{0}, kFloat}) {
      Choices& point = points.emplace_back(options().size());
      point[kA] = a_type;
      point[kWeights] = 1;
      point[kFormat] =
          std::ranges::find(options()[kFormat], "k_group=4") - options()[kFormat].begin();
    }
    for (const size_t type : {0, 2, 3, 5}) {  // of each size, for a pass in place
      Choices& point = points.emplace_back(options().size());
      point[kKind] = 1;
      point[kA] = type;
      point[kC] = type == 0 ? 1 : type == 3 ? 4 : 0;
    }
    return points;
  }();
  return kPoints;
}

}  // namespace gemm8::driver
