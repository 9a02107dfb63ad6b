#include "bench/driver/case/table_header.hpp"

#include <algorithm>

#include "bench/driver/case/benchdnn_options.hpp"

namespace gemm8::driver {
namespace {

constexpr int kMostLinesAbove = 100;

// In lower case, without signs, blanks or a part in brackets.
constexpr std::pair<Column, std::string_view> kNames[] = {
    {Column::stor, "stor order storage layout storageformat"},
    {Column::trans_a, "transa"},
    {Column::trans_b, "transb"},
    {Column::op_a, "opa mtaga"},
    {Column::op_b, "opb mtagb"},
    {Column::m, "m"},
    {Column::n, "n"},
    {Column::k, "k"},
    {Column::lda, "lda"},
    {Column::ldb, "ldb"},
    {Column::ldc, "ldc"},
    {Column::type, "type types dt dtype datatype"},
    {Column::a_type, "atype"},
    {Column::b_type, "btype"},
    {Column::c_type, "ctype"},
    {Column::keys, "ops postop postops postoperations key keys options activation"},
    {Column::keys, "bias scale zp clip extra extras attr attrs flags fusion"},
    {Column::alpha, "alpha"},
    {Column::beta, "beta"},
    {Column::batch, "batch"},
    {Column::calls, "calls count"},
    {Column::shape, "shape size problem mxnxk"},
    {Column::name, "name layer layername label model"},
    {Column::whole_case, "case"},
    {Column::remark, "comment comments note notes remark remarks description index id unnamed0"}};

Column column_named(std::string_view cell) {
  std::string name = lower(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); });
  if (name.empty()) return Column::remark;
  for (auto [column, names] : kNames) {
    while (!names.empty()) {
      const std::string_view known = take_until(names, ' ');
      // Columns of keys may be numbered.
      if (known == (column == Column::keys ? trim(name, "0123456789") : name)) return column;
    }
  }
  return Column::unknown;
}

// NumPy writes its header as a comment. Above records or benchdnn's problems, it is only a comment.
bool is_over_numbers(std::string_view rest) {
  const std::string_view line = trim(take_until(rest, '\n'));
  return !line.empty() && is_digit(line[0]) && line.find(':') == std::string_view::npos &&
         line.find_first_of("xX") != line.find_first_not_of("0123456789 ");
}

// Such a line is no title, and must not be lost as one.
bool holds_a_case(std::string_view line) {
  const Words words = split_fields(line, " ,;\t|\"");
  if (words.empty()) return false;
  return std::ranges::count_if(words, is_digits) >= 3 || benchdnn::may_be_problem(words[0]) ||
         (words[0].starts_with("--") && !trim(words[0], "-").empty());
}

}  // namespace

bool TableHeader::has(Column column) const { return std::ranges::count(columns, column) > 0; }

bool TableHeader::is_over_records() const {
  const auto is_size = [](Column column) { return column >= Column::m && column <= Column::ldc; };
  const auto sizes = std::ranges::find_if(columns, is_size);
  const auto type = std::find_if_not(sizes, columns.end(), is_size);
  const auto letters = sizes - columns.begin();
  // The letters and the TYPE may have any names. A column beyond them must be meant for keys.
  const auto is_letter = [](Column c) { return c < Column::m || c == Column::unknown; };
  std::vector<Column> known(columns.begin(), type);
  std::erase(known, Column::unknown);
  if ((letters != 3 && letters != 5) || type - sizes != letters + 1 ||
      !std::all_of(columns.begin(), sizes, is_letter) || !std::ranges::is_sorted(known)) {
    return false;
  }
  for (auto at = type; at != columns.end(); ++at) {
    const bool is_type = at == type && (*at == Column::type || *at == Column::unknown);
    if (!is_type && *at != Column::keys && !names[at - columns.begin()].empty()) return false;
  }
  return true;
}

std::optional<TableHeader> as_header(const Row& row, bool shape_is_enough) {
  if (std::ranges::any_of(row, is_digits)) return std::nullopt;
  TableHeader header{.names = row};
  for (const std::string& cell : row) header.columns.push_back(column_named(cell));
  const bool has_sizes = header.has(Column::m) && header.has(Column::n) &&
                         (header.has(Column::k) || header.has(Column::lda));
  if (has_sizes) std::ranges::replace(header.columns, Column::shape, Column::remark);
  if (has_sizes || (shape_is_enough && header.has(Column::shape))) return header;
  return std::nullopt;
}

namespace {

std::optional<TableHeader> find_header(std::string_view text, bool shape_is_enough) {
  // One word between blanks says little.
  for (const char separator : std::string_view(shape_is_enough ? ",;\t|" : ",;\t| ")) {
    std::string_view rest = text;
    for (int number = 1; number <= kMostLinesAbove && !rest.empty(); ++number) {
      std::string_view line = trim(take_until(rest, '\n'));
      if (!shape_is_enough && line.starts_with('#') && is_over_numbers(rest)) line.remove_prefix(1);
      if (trim(line, "\t").starts_with('#') || line.starts_with("\"# ")) continue;
      line = line.substr(0, line.find(separator == ' ' ? "#" : " # "));
      if (holds_a_case(line)) break;
      const std::optional<Row> row = RowParser(separator).feed(line);
      if (auto header = row ? as_header(*row, shape_is_enough) : std::nullopt) {
        header->separator = separator;
        header->line = number;
        return header;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<TableHeader> find_header(std::string_view text) {
  if (auto header = find_header(text, false)) return header;
  return find_header(text, true);  // only now, since a title may well be "Size"
}

}  // namespace gemm8::driver
