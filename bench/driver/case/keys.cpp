// Splits the keys of a record, and reads those that shape the call.
#include "bench/driver/case/keys.hpp"

#include <algorithm>

#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/limits.hpp"

namespace gemm8::driver {
namespace {

constexpr size_t kMaxKeys = 256;

// "bias = f32" and "clip=0: 6" are each one key.
std::string without_inner_blanks(std::string_view text) {
  std::string result;
  for (const std::string_view word : split_fields(text, " ")) {
    const auto binds = [](char c) { return c == '=' || c == ':'; };
    if (!result.empty() && !binds(result.back()) && !binds(word.front())) result += ' ';
    result += word;
  }
  return result;
}

std::string parse_skip_reason(std::string_view text) {
  std::string reason(text);
  if (escape_name(reason) != reason || reason.size() > kMaxNameBytes) {
    throw Mistake("skip is " + quote(text) + "; it must be a few words joined by underscores");
  }
  std::replace(reason.begin(), reason.end(), '_', ' ');
  return reason;
}

}  // namespace

std::vector<Key> parse_keys(std::string_view text) {
  const std::string joined = without_inner_blanks(text);
  std::vector<Key> keys;
  for (std::string_view field : split_fields(joined, " ,;")) {
    if (keys.size() == kMaxKeys) throw Mistake("more than " + std::to_string(kMaxKeys) + " keys");
    const bool has_value = field.find('=') != std::string_view::npos;
    Key& key = keys.emplace_back(Key{lower(take_until(field, '='))});
    if (!has_value) continue;
    if (field.empty()) throw Mistake(quote(key.name) + " has nothing after its '='");
    key.value = key.name == "name" || key.name == "skip" ? std::string(field) : lower(field);
  }
  return keys;
}

Keys::Keys(const std::vector<Key>& keys) {
  asked_for_.reserve(64);
  for (const Key& key : keys) remaining_.push_back(&key);
}

const Key* Keys::take(const char* name) {
  const std::string_view wanted = asked_for_.emplace_back(name);
  const auto matches = [&](const Key* key) { return key->name == wanted; };
  const auto found = std::find_if(remaining_.begin(), remaining_.end(), matches);
  if (found == remaining_.end()) return nullptr;
  const Key* key = *found;
  if (std::erase_if(remaining_, matches) > 1) throw Mistake(quote(name) + " is given twice");
  return key;
}

std::optional<std::string_view> Keys::take_value(const char* name) {
  const Key* key = take(name);
  if (key == nullptr) return std::nullopt;
  if (!key->value) throw Mistake(quote(name) + " needs a value: " + name + "=...");
  return *key->value;
}

bool Keys::take_flag(const char* name) {
  const Key* key = take(name);
  if (key != nullptr && key->value) throw Mistake(quote(name) + " takes no value");
  return key != nullptr;
}

int64_t Keys::take_integer(const char* name, int64_t least, int64_t most, int64_t absent) {
  const auto text = take_value(name);
  return text ? parse_integer(name, *text, least, most) : absent;
}

bool implies_scale_step(const Case& c) {
  return layout::is_byte(c.c.type) && !c.c_scale && !c.c_zero_point;
}

gemm8_type scale_step_zp_type(const Case& c) {
  if (c.kind == Kind::eltwise) return c.a.type;
  return c.c.type == GEMM8_U8 ? GEMM8_U8 : GEMM8_S8;
}

bool implies_b_scale(const Case& c) {
  return layout::is_byte(c.a.type) && layout::is_byte(c.b.type) && !c.a_scale && !c.b_format &&
         (c.bias || !c.post_ops.empty());
}

bool implies_pack_operands(const Case& c) {
  return layout::is_float(c.b.type) || c.shortlist_from > 0;
}

void parse_strides(std::string_view key, std::string_view text, Matrix& matrix) {
  const std::vector<int64_t> strides = parse_integers("a stride", text, 0, kMaxStride);
  if (strides.size() != 2) throw Mistake(std::string(key) + " needs two strides, as in 128x2");
  matrix.row_stride = strides[0];
  matrix.col_stride = strides[1];
}

std::vector<int64_t> parse_batch_strides(std::string_view key, std::string_view text,
                                         std::span<const int64_t> dims) {
  if (text == "0" && !dims.empty()) return {};
  std::vector<int64_t> strides = parse_integers("a batch stride", text, 0, kMaxStride);
  if (strides.size() != dims.size()) {
    throw Mistake(std::string(key) + " has " + std::to_string(strides.size()) +
                  " batch strides, but the case has " + std::to_string(dims.size()) +
                  " batch dimensions");
  }
  return layout::canonical_batch(dims, std::move(strides));
}

void read_batch_keys(Keys& keys, Case& c) {
  if (const auto text = keys.take_value("batch")) {
    c.batch_dims = parse_integers("a batch size", *text, 0, GEMM8_MAX_DIMENSION);
  }
  const auto read_strides = [&](const char* key, Matrix& matrix, Shape shape) {
    const auto text = keys.take_value(key);
    matrix.batch_strides = text ? parse_batch_strides(key, *text, c.batch_dims)
                                : layout::dense_batch(c.batch_dims, matrix, shape);
  };
  read_strides("a_batch", c.a, shape_of_a(c));
  read_strides("b_batch", c.b, shape_of_b(c));
  read_strides("c_batch", c.c, {c.m, c.n});

  c.pointers = keys.take_integer("pointers", 1, kMaxProducts, 0);
  c.shared_b = keys.take_flag("shared_b");
  if (const auto text = keys.take_value("more_groups")) {
    for (const std::string_view group : split(*text, '/')) {
      const auto sizes = parse_integers("a group's size", group, 0, GEMM8_MAX_DIMENSION);
      if (sizes.size() != 4 || sizes[0] == 0) {
        throw Mistake("a group is " + quote(group) + "; it must be COUNTxMxNxK, with COUNT from 1");
      }
      c.more_groups.push_back({sizes[0], sizes[1], sizes[2], sizes[3]});
    }
  }
}

void read_call_keys(Keys& keys, Case& c) {
  if (const auto text = keys.take_value("weights")) {
    c.weights = static_cast<Weights>(parse_word("kind of weights", *text, kWeightsWords));
  }
  c.pack_operands = keys.take_flag("pack_operands") || implies_pack_operands(c);
  if (const auto text = keys.take_value("call")) {
    c.call = static_cast<Call>(parse_word("call", *text, kCallWords));
  }
  c.in_place = keys.take_flag("in_place");
  c.unaligned = keys.take_flag("unaligned");
  c.l1_bytes = keys.take_integer("l1_bytes", 0, kMaxCacheBytes, 0);
  c.l2_bytes = keys.take_integer("l2_bytes", 0, kMaxCacheBytes, 0);
  for (const auto& [key, matrix] :
       {std::pair{"a_value", &c.a}, std::pair{"b_value", &c.b}, std::pair{"c_value", &c.c}}) {
    if (const auto text = keys.take_value(key)) matrix->value = parse_number(key, *text);
  }
  c.calls = keys.take_integer("calls", 0, kMaxCalls, 1);
  if (const auto text = keys.take_value("name")) c.name = unescape_name(*text);
  if (const auto text = keys.take_value("skip")) c.skip = parse_skip_reason(*text);
}

}  // namespace gemm8::driver
