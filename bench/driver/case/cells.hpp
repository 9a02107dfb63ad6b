// The cells of a spreadsheet that was saved as text.
#pragma once

#include <memory>

#include "bench/driver/case/text.hpp"

struct csv_parser;

namespace gemm8::driver {

using Row = std::vector<std::string>;

class RowParser {
 public:
  // With a blank as the separator, a run of blanks counts as one.
  explicit RowParser(char separator);

  // Nothing while a cell in quotes goes on in the next line.
  std::optional<Row> feed(std::string_view line);
  bool is_within_row() const { return is_within_row_; }

 private:
  std::shared_ptr<csv_parser> parser_;
  Row row_;
  bool is_within_row_ = false;
};

// A whole number as a spreadsheet shows it: 1024, 1024.0, "1,024" or "1 024". A form that may mean
// two numbers, such as 1.000, is a Mistake.
int64_t parse_cell_integer(std::string_view what, std::string_view cell, char separator,
                           int64_t least, int64_t most);

// One line, with its end. No cell can be taken for a formula.
std::string csv_line(const Row& row);

}  // namespace gemm8::driver
