#include "bench/driver/case/cells.hpp"

#include <csv.h>

#include <algorithm>
#include <utility>

namespace gemm8::driver {

RowParser::RowParser(char separator)
    : parser_(new csv_parser, [](csv_parser* parser) {
        csv_free(parser);
        delete parser;
      }) {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator);
}

std::optional<Row> RowParser::feed(std::string_view line) {
  const auto on_cell = [](void* text, size_t size, void* self) {
    const std::string_view cell(static_cast<const char*>(text), size);
    static_cast<RowParser*>(self)->row_.emplace_back(trim(cell, " \t"));
  };
  const auto on_row = [](int /*end*/, void* self) {
    static_cast<RowParser*>(self)->is_within_row_ = false;
  };
  is_within_row_ = true;
  const std::string text = std::string(line) + '\n';
  if (csv_parse(parser_.get(), text.data(), text.size(), on_cell, on_row, this) != text.size()) {
    throw std::bad_alloc();  // the only failure of a parser that is not strict
  }
  if (is_within_row_) return std::nullopt;
  if (csv_get_delim(parser_.get()) == ' ') std::erase(row_, "");
  return std::exchange(row_, {});
}

int64_t parse_cell_integer(std::string_view what, std::string_view cell, char separator,
                           int64_t least, int64_t most) {
  // 1.28E+02 is 128, but 1.02E+03 has lost its last digit.
  if (const size_t e = cell.find("E+"); e != std::string_view::npos) {
    std::string digits(cell.substr(0, e));
    std::erase_if(digits, [](char c) { return c == '.' || c == ','; });
    const auto length = static_cast<size_t>(parse_integer(what, cell.substr(e + 2), 0, 18)) + 1;
    if (digits.size() < length || digits.find_first_not_of('0', length) != std::string::npos) {
      throw Mistake(std::string(what) + " is " + quote(cell) + "; write all its digits");
    }
    return parse_integer(what, digits.substr(0, length), least, most);
  }
  std::string_view number = cell;
  char decimal_mark = 0;
  if (const size_t at = number.find_last_of(".,"); at != std::string_view::npos) {
    const std::string_view fraction = number.substr(at + 1);
    if (fraction.size() != 3 && fraction.find_first_not_of('0') == std::string_view::npos) {
      decimal_mark = number[at];
      number = number.substr(0, at);
    }
  }
  const size_t at = number.find_first_of(".,' ");
  if (at == std::string_view::npos) return parse_integer(what, number, least, most);
  const char mark = number[at];
  const Words groups = split(number, mark);
  const bool may_be_decimal =
      decimal_mark == 0 && (mark == '.' || (mark == ',' && separator != ','));
  if (may_be_decimal && groups.size() == 2 && groups[1] == "000") {
    throw Mistake(std::string(what) + " is " + quote(cell) +
                  ", which may be a fraction or thousands; write digits alone");
  }
  const bool is_grouped = mark != decimal_mark && at > 0 && at <= 3 && number[0] != '0' &&
                          std::all_of(groups.begin() + 1, groups.end(),
                                      [](std::string_view group) { return group.size() == 3; });
  std::string digits(is_grouped ? number : cell);
  if (is_grouped) std::erase(digits, mark);
  return parse_integer(what, digits, least, most);
}

std::string csv_line(const Row& row) {
  std::string line;
  for (std::string cell : row) {
    if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, "'");
    if (cell.find_first_of(",;\"\r\n") != std::string::npos) {
      std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
      csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
      cell = quoted;
    }
    line += cell + ',';
  }
  line.back() = '\n';
  return line;
}

}  // namespace gemm8::driver
