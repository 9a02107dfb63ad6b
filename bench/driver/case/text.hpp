// Words and numbers from a file, and the complaints about them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bench/driver/case/encoding.hpp"

namespace gemm8::driver {

// The cause of an InputError, thrown where the file and the line are not known.
class Mistake : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Words = std::vector<std::string_view>;

// For a message: printable, cut short, and in quotes.
std::string quote(std::string_view text);

// "unknown WHAT 'word'", with the nearest of the known words, or with all if they are few.
[[noreturn]] void fail_unknown(std::string_view what, std::string_view word, const Words& known);

inline std::optional<int> find_word(std::string_view word, std::span<const char* const> known) {
  for (size_t i = 0; i < known.size(); ++i) {
    if (!word.empty() && word == known[i]) return static_cast<int>(i);
  }
  return std::nullopt;
}
int parse_word(std::string_view what, std::string_view word, std::span<const char* const> known);

// The row of a table that has this `name`.
template <class Table>
const typename Table::value_type* find_row(const Table& table, std::string_view name) {
  for (const auto& row : table) {
    if (name == row.name) return &row;
  }
  return nullptr;
}

template <class Table>
Words names_in(const Table& table) {
  Words names;
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string lower(std::string_view text);
std::string_view trim(std::string_view text, std::string_view characters = " ");
// Keeps empty parts, so there is always one.
Words split(std::string_view text, char separator);
// Leaves empty parts out.
Words split_fields(std::string_view text, std::string_view separators);
// Removes `text` up to and with the first separator, and returns what came before that.
std::string_view take_until(std::string_view& text, char separator);

int64_t parse_integer(std::string_view what, std::string_view text, int64_t least, int64_t most);
// "2x3x4".
std::vector<int64_t> parse_integers(std::string_view what, std::string_view text, int64_t least,
                                    int64_t most);
std::optional<double> to_number(std::string_view text);
double parse_number(std::string_view what, std::string_view text);
float parse_float(std::string_view what, std::string_view text);

// The shortest text that reads back as the same value.
std::string number_text(double value);
std::string number_text(float value);
std::string integers_text(std::span<const int64_t> values);

// Names keep their letters, digits and harmless signs; any other byte becomes %XX.
std::string escape_name(std::string_view name);
std::string unescape_name(std::string_view text);

}  // namespace gemm8::driver
