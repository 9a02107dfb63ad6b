// The TYPE field of a record.
#include "bench/driver/case/record_types.hpp"

#include <map>

#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/skip_reasons.hpp"
#include "src/base/words.hpp"

namespace gemm8::driver {
namespace {

using detail::kTypeWords;

std::string name_for(gemm8_type a, gemm8_type b, gemm8_type c) {
  return std::string(kTypeWords[a]) + kTypeWords[b] + (b == 0 ? "o" : "s32o") + kTypeWords[c];
}

std::map<std::string, RecordType, std::less<>> make_known_types() {
  std::map<std::string, RecordType, std::less<>> types;
  const auto add_foreign = [&](const Words& inputs, const std::string& output, const char* skip) {
    for (const std::string_view input : inputs) {
      const std::string name = std::string(input) + 'o' + output;
      types[name] = {.name = name, .skip = skip};
    }
  };
  for (gemm8_type c = GEMM8_U8; c <= GEMM8_F16; ++c) {
    for (gemm8_type a = GEMM8_U8; a <= GEMM8_F16; ++a) {
      for (gemm8_type b = 0; b <= GEMM8_F16; ++b) {
        if (b == GEMM8_S32 || (a == GEMM8_S32 && b != 0)) continue;
        types[name_for(a, b, c)] = {name_for(a, b, c), a, b, c};
      }
    }
    add_foreign({"f32f32f32", "bf16bf16f32", "f16f16f32", "bf16s4f32"}, kTypeWords[c],
                skip_reason::kFloatGemm);
    const std::string amds = std::string("u8s4s32o") + kTypeWords[c];
    types[amds] = {.name = amds, .a = GEMM8_U8, .b = GEMM8_S8, .c = c, .bits = 4};
  }
  for (const char* output : {"s16", "s8", "u8"}) {
    add_foreign({"u8s8s16", "s8s8s16"}, output, skip_reason::kShortSums);
  }
  return types;
}

}  // namespace

const Words& all_gemm_types() {
  static const Words kTypes{"u8s8s32os32",      "u8s8s32os8",   "u8s8s32ou8",    "u8s8s32of32",
                            "u8s8s32obf16",     "s8s8s32os32",  "s8s8s32os8",    "s8s8s32ou8",
                            "s8s8s32of32",      "s8s8s32obf16", "f32f32f32of32", "bf16bf16f32of32",
                            "bf16bf16f32obf16", "u8s4s32os32"};
  return kTypes;
}

const Words& all_eltwise_types() {
  static const Words kTypes{"bf16of32", "bf16obf16", "f32of32", "f32obf16",
                            "f32os32",  "f32os8",    "f32ou8"};
  return kTypes;
}

RecordType parse_record_type(std::string_view name, bool any_name) {
  static const auto kKnown = make_known_types();
  const auto found = kKnown.find(name);
  if (found != kKnown.end() && !(any_name && found->second.bits != 8)) return found->second;
  if (any_name && !name.empty() && name.size() <= kMaxNameBytes && name[0] >= 'a' &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos) {
    return {.name = std::string(name), .skip = skip_reason::kOtherType};
  }
  Words names = all_gemm_types();  // first, so that they win a tie
  names.insert(names.end(), all_eltwise_types().begin(), all_eltwise_types().end());
  for (const auto& known : kKnown) names.emplace_back(known.first);
  fail_unknown("type", name, names);
}

std::string record_type_name(const Case& c) {
  return c.foreign_type.empty() ? name_for(c.a.type, c.b.type, c.c.type) : c.foreign_type;
}

}  // namespace gemm8::driver
