// The keys after a record's TYPE, and the defaults that the reader and the printer share.
#pragma once

#include <array>

#include "bench/driver/case/case.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {

inline constexpr std::array kCallWords{"matmul", "plan", "plan_desc", "gemm"};
inline constexpr std::array kCodeLayoutWords{"bytes", "dense", "gptq", "awq"};
inline constexpr std::array kWeightsWords{"plain", "packed", "serialized", "mapped"};

struct Key {
  std::string name;
  std::optional<std::string> value;  // in lower case, but for `name` and `skip`
};

// "key, key=value, ...".
std::vector<Key> parse_keys(std::string_view text);

// The keys of one case. Settings are taken by name, and the post-ops remain, in order.
class Keys {
 public:
  explicit Keys(const std::vector<Key>& keys);

  // Each throws a Mistake if the key is there twice.
  const Key* take(const char* name);
  std::optional<std::string_view> take_value(const char* name);
  bool take_flag(const char* name);
  // Returns `absent` if the key is.
  int64_t take_integer(const char* name, int64_t least, int64_t most, int64_t absent);

  const std::vector<const Key*>& remaining() const { return remaining_; }
  const Words& names_asked_for() const { return asked_for_; }

 private:
  std::vector<const Key*> remaining_;
  Words asked_for_;
};

// What an operand is where its text does not say.
struct OperandDefaults {
  gemm8_type type = GEMM8_F32;
  gemm8_form vector = GEMM8_PER_COLUMN;  // what "vector" stands for
  KAxis k_axis = KAxis::none;            // if it may have groups
};

struct OperandKey {
  const char* name;
  Operand Case::*member;
  OperandDefaults defaults;
};

// The bias is not here, since its place among the post-ops matters.
inline constexpr std::array kOperandKeys{
    OperandKey{"a_scale", &Case::a_scale, {GEMM8_F32, GEMM8_PER_ROW, KAxis::columns}},
    OperandKey{"a_zp", &Case::a_zero_point, {GEMM8_S32, GEMM8_PER_ROW, KAxis::columns}},
    OperandKey{"b_scale", &Case::b_scale, {.k_axis = KAxis::rows}},
    OperandKey{"b_zp", &Case::b_zero_point, {.type = GEMM8_S32, .k_axis = KAxis::rows}},
    OperandKey{"offset", &Case::offset, {GEMM8_S32}},
    OperandKey{"c_scale", &Case::c_scale, {}},
    OperandKey{"c_zp", &Case::c_zero_point, {GEMM8_S32}},
};

// AMD's bench always ends an 8-bit output with x * scale + zp.
bool implies_scale_step(const Case& c);
gemm8_type scale_step_zp_type(const Case& c);
// Unscaled sums would swamp a bias or an activation.
bool implies_b_scale(const Case& c);
bool implies_pack_operands(const Case& c);

// The rest of a case whose sizes, types and strides are set.
void read_batch_keys(Keys& keys, Case& c);
void read_call_keys(Keys& keys, Case& c);
void read_format_keys(Keys& keys, Case& c);
// AMD's scales for groups along K. A single group is a scale per row and one per column.
void read_amd_group_keys(Keys& keys, Case& c);
// Takes all keys that remain, or throws. `always_scales` forces AMD's scale step.
void read_arithmetic_keys(Keys& keys, bool always_scales, Case& c);

// alpha * A * B + beta * C. Only alpha 1 and beta 1 with an s32 C stay in integers.
void apply_alpha_and_beta(float alpha, float beta, Case& c);

// AMD's DT.
gemm8_type parse_amd_type(std::string_view text, gemm8_type default_type);
// "FORM:TYPE:VALUE:group@G:strides@RxC:batch@S", with any parts in any order.
Operand parse_operand(std::string_view key, std::string_view text, OperandDefaults defaults,
                      const Case& c);
// "RxC", into the strides of `matrix`.
void parse_strides(std::string_view key, std::string_view text, Matrix& matrix);
std::vector<int64_t> parse_batch_strides(std::string_view key, std::string_view text,
                                         std::span<const int64_t> dims);

}  // namespace gemm8::driver
