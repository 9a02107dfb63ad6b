// Reads the keys that give weights a format: gemm8's own, and AMD's.
#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/skip_reasons.hpp"

namespace gemm8::driver {
namespace {

const ref::GgufBlock& parse_gguf_type(std::string_view text) {
  Words known;
  for (const ref::GgufBlock& block : ref::gguf_blocks()) {
    if (lower(block.type) == text) return block;
    known.push_back(block.type);
  }
  fail_unknown("GGUF type", text, known);
}

}  // namespace

void read_format_keys(Keys& keys, Case& c) {
  WeightFormat& format = c.b_format;
  format.k_group = keys.take_integer("k_group", 1, GEMM8_MAX_DIMENSION, 0);
  if (const auto text = keys.take_value("bits")) {
    constexpr std::array kWidths{"2", "4", "8"};
    format.bits = 2 << parse_word("number of bits", *text, kWidths);
  }
  format.has_g_idx = keys.take_flag("g_idx");
  if (const auto text = keys.take_value("codes")) {
    format.code_layout = parse_word("layout of codes", *text, kCodeLayoutWords);
  }
  format.has_biased_codes = keys.take_flag("biased_codes");
  if (const auto text = keys.take_value("gguf")) {
    if (format != WeightFormat{}) {
      throw Mistake("gguf says the whole format; leave out k_group, bits, g_idx and codes");
    }
    const ref::GgufBlock& block = parse_gguf_type(*text);
    format = {.k_group = block.weights, .gguf = &block};
  }
}

void read_amd_group_keys(Keys& keys, Case& c) {
  const auto skip = [&](const char* reason) {
    if (c.skip.empty()) c.skip = reason;
  };
  const int64_t group_size = keys.take_integer("group_size", 0, GEMM8_MAX_DIMENSION, 0);
  const bool has_groups = group_size > 0 && group_size < c.k;
  if (const auto text = keys.take_value("sym_quant_sf")) {
    if (c.a_scale || c.b_scale) throw Mistake("sym_quant_sf sets a_scale and b_scale already");
    if (c.b_format) throw Mistake("sym_quant_sf takes its groups from group_size");
    const gemm8_type type = parse_amd_type(*text, GEMM8_F32);
    c.a_scale = {GEMM8_PER_ROW, type};
    c.b_scale = {GEMM8_PER_COLUMN, type};
    if (has_groups && group_size % layout::least_group(8) != 0) skip(skip_reason::kOddGroups);
    if (has_groups && c.skip.empty()) {
      c.b_format.k_group = group_size;
      c.weights = std::max(c.weights, Weights::packed);
      c.a_scale = layout::group_matrix(type, {group_size, KAxis::columns}, c);
      c.b_scale = layout::group_matrix(type, {group_size, KAxis::rows}, c);
    }
  } else if (has_groups) {
    skip(skip_reason::kScalesAlongK);
  }
  for (const char* key : {"pre_op_scale", "pre_op_zp", "pre_op_scale_type"}) {
    if (const auto text = keys.take_value(key); text && parse_operand(key, *text, {}, c)) {
      skip(skip_reason::kFloatGemm);
    }
  }
}

}  // namespace gemm8::driver
