// Words and numbers from a file, and the complaints about them.
#include "bench/driver/case/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace gemm8::driver {
namespace {

constexpr size_t kLongestQuote = 60;
constexpr size_t kLongestListOfChoices = 12;

// Insertions, deletions, changes and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  const size_t width = b.size() + 1;
  std::vector<size_t> table((a.size() + 1) * width);
  const auto at = [&](size_t i, size_t j) -> size_t& { return table[i * width + j]; };
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        at(i, j) = i + j;
        continue;
      }
      at(i, j) = std::min(
          {at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

// Empty if nothing is near. An abbreviation counts as near: "gelu" finds "gelu_tanh".
std::string_view nearest(std::string_view word, const Words& known) {
  if (word.size() < 2 || word.size() > kLongestQuote) return {};
  std::string_view best;
  size_t best_cost = 2 * (word.size() / 3 + 1) + 1;
  for (const std::string_view candidate : known) {
    const bool abbreviated = word.size() > 2 && candidate.starts_with(word);
    const size_t cost = abbreviated ? 1 : 2 * edit_distance(word, candidate);
    if (cost < best_cost && !candidate.empty()) {
      best = candidate;
      best_cost = cost;
    }
  }
  return best;
}

template <class Number>
std::optional<Number> convert(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class Number>
Number parse_real(std::string_view what, std::string_view text) {
  if (const auto value = convert<Number>(text)) return *value;
  throw Mistake(std::string(what) + " is " + quote(text) + "; it must be a number in range");
}

template <class Number>
std::string shortest(Number value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

}  // namespace

std::string quote(std::string_view text) {
  return '\'' + printable(text.substr(0, kLongestQuote)) +
         (text.size() > kLongestQuote ? "...'" : "'");
}

void fail_unknown(std::string_view what, std::string_view word, const Words& known) {
  std::string message = "unknown " + std::string(what) + ' ' + quote(word);
  if (const std::string_view near = nearest(word, known); !near.empty()) {
    throw Mistake(message + "; did you mean " + quote(near) + '?');
  }
  if (known.size() > kLongestListOfChoices) throw Mistake(message);
  const char* separator = "; it must be one of: ";
  for (const std::string_view choice : known) {
    if (choice.empty()) continue;
    message.append(separator).append(choice);
    separator = ", ";
  }
  throw Mistake(message);
}

int parse_word(std::string_view what, std::string_view word, std::span<const char* const> known) {
  if (const auto index = find_word(word, known)) return *index;
  fail_unknown(what, word, {known.begin(), known.end()});
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string_view trim(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

Words split(std::string_view text, char separator) {
  Words parts(static_cast<size_t>(std::count(text.begin(), text.end(), separator)) + 1);
  for (std::string_view& part : parts) part = take_until(text, separator);
  return parts;
}

Words split_fields(std::string_view text, std::string_view separators) {
  Words fields;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    fields.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return fields;
}

int64_t parse_integer(std::string_view what, std::string_view text, int64_t least, int64_t most) {
  // A spreadsheet may write 64 as 64.0. "64.000" is not taken, since it may mean thousands.
  const bool is_whole = text.ends_with(".0") || text.ends_with(".00");
  const auto value = convert<int64_t>(is_whole ? text.substr(0, text.rfind('.')) : text);
  if (value && *value >= least && *value <= most) return *value;
  throw Mistake(std::string(what) + " is " + quote(text) + "; it must be a whole number from " +
                std::to_string(least) + " to " + std::to_string(most));
}

std::vector<int64_t> parse_integers(std::string_view what, std::string_view text, int64_t least,
                                    int64_t most) {
  std::vector<int64_t> values;
  for (const std::string_view part : split(text, 'x')) {
    values.push_back(parse_integer(what, part, least, most));
  }
  return values;
}

std::optional<double> to_number(std::string_view text) { return convert<double>(text); }

double parse_number(std::string_view what, std::string_view text) {
  return parse_real<double>(what, text);
}

float parse_float(std::string_view what, std::string_view text) {
  return parse_real<float>(what, text);
}

std::string number_text(double value) { return shortest(value); }
std::string number_text(float value) { return shortest(value); }

std::string integers_text(std::span<const int64_t> values) {
  std::string text;
  for (const int64_t value : values) {
    if (!text.empty()) text += 'x';
    text += std::to_string(value);
  }
  return text;
}

std::string escape_name(std::string_view name) {
  std::string text;
  for (const char c : name) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (is_letter || is_digit(c) ||
        std::string_view("_-.*/:+@").find(c) != std::string_view::npos) {
      text += c;
    } else {
      text += hex_escape("%", c);
    }
  }
  return text;
}

std::string unescape_name(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    name += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return name;
}

}  // namespace gemm8::driver
