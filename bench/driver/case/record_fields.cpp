#include "bench/driver/case/record_fields.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/record.hpp"
#include "bench/driver/case/skip_reasons.hpp"

namespace gemm8::driver {

void RecordFields::set_types(std::string_view a, std::string_view b, std::string_view c) {
  const auto parse = [](std::string_view text) {
    const std::string name = plain_type_name(text);
    for (const char* other : {"s16", "u16", "u32"}) {
      if (name == other) return benchdnn::DataType{other, 0};
    }
    return benchdnn::parse_data_type(name);
  };
  const std::array types{parse(a), parse(b), parse(c)};
  const bool is_float = layout::is_float(types[1].type);
  type = std::string(types[0].name) + types[1].name + (is_float ? "f32o" : "s32o") + types[2].name;
  if (is_float) skip(skip_reason::kFloatGemm);
  for (const benchdnn::DataType& one : types) {
    if (one.type == 0)
      skip(one.is_integer ? skip_reason::kNarrowIntegers : skip_reason::kOtherType);
  }
}

void RecordFields::set_name(std::string_view name) {
  if (!name.empty()) keys += ",name=" + escape_name(name);
}

void RecordFields::skip(std::string_view reason) {
  if (keys.find(",skip=") != std::string::npos) return;
  keys += ",skip=";
  std::ranges::replace_copy(reason, std::back_inserter(keys), ' ', '_');
}

std::vector<Case> RecordFields::cases() const {
  std::string text = column_major ? "c" : "r";
  text.append(trans_a ? " t" : " n").append(trans_b ? " t" : " n").append(packed ? " n r" : " n n");
  for (const std::optional<int64_t>& number : {{m}, {n}, {k}, lda, ldb, ldc}) {
    text += number ? ' ' + std::to_string(*number) : " -";
  }
  return parse_record(record_text(text + ' ' + type + keys), ReadAs::both);
}

std::string plain_type_name(std::string_view name) {
  static const std::map<std::string, std::string> kOtherNames{
      {"uint8", "u8"}, {"int8", "s8"},     {"i8", "s8"},       {"int32", "s32"},
      {"i32", "s32"},  {"float", "f32"},   {"float32", "f32"}, {"fp32", "f32"},
      {"fp16", "f16"}, {"float16", "f16"}, {"int4", "s4"},     {"bfloat16", "bf16"}};
  const auto found = kOtherNames.find(lower(name));
  return found != kOtherNames.end() ? found->second : lower(name);
}

bool parse_yes_or_no(std::string_view what, std::string_view text) {
  constexpr std::array kWords{"n", "t", "false", "true", "no", "yes", "0", "1"};
  return parse_word(what, lower(text), kWords) % 2 == 1;
}

bool parse_is_column_major(std::string_view text) {
  constexpr std::array kWords{"r", "c", "row", "col", "rows", "column", "rowmajor", "columnmajor"};
  std::string word = lower(text);
  std::erase_if(word, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return word == "colmajor" || parse_word("order", word, kWords) % 2 == 1;
}

}  // namespace gemm8::driver
