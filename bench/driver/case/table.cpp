// Reads a spreadsheet whose header names the columns. Each row is one record.
#include <algorithm>
#include <array>

#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/record.hpp"
#include "bench/driver/case/record_fields.hpp"
#include "bench/driver/case/table_header.hpp"

namespace gemm8::driver {
namespace {

bool is_blank(std::string_view cell) {
  constexpr std::array kNothing{"nan", "na", "n/a", "null"};
  return trim(cell, "-:").empty() || find_word(lower(cell), kNothing);
}

// Neither the label "#1" nor a spreadsheet's error, such as #DIV/0!, starts one.
bool is_comment(std::string_view line) {
  line = trim(line, " \t");
  const std::string_view word = line.substr(0, line.find_first_of(" ,;\t"));
  return word.starts_with('#') && !is_digits(word.substr(1, 1)) && word != "#N/A" &&
         !word.ends_with('!') && !word.ends_with('?');
}

bool is_summary(const Row& row) {
  constexpr std::array kLabels{"total", "totals", "subtotal", "grand total", "average"};
  const auto first = std::ranges::find_if(row, [](auto& cell) { return !cell.empty(); });
  return find_word(trim(lower(*first), ":"), kLabels).has_value();
}

// As u8s8s32of32:relu is, and u8:s8:f32 is not.
bool is_record_type(std::string_view cell) {
  const std::string head = lower(cell.substr(0, cell.find_first_of(": ,")));
  return head == "*" || head.find("32o") != std::string::npos ||
         head.find("16o") != std::string::npos;
}

// Empty cells among the fields would shift those of a record.
bool has_gap(std::string_view text, char separator) {
  while (separator != ' ' && !text.empty()) {
    std::string line(take_until(text, '\n'));
    std::erase_if(line, [](char c) { return c == ' ' || c == '"'; });
    const std::string_view cells = trim(std::string_view(line).substr(0, line.find('#')), ",;\t");
    if (cells.find(std::string(2, separator)) != std::string_view::npos) return true;
  }
  return false;
}

// m, n and k.
std::array<int64_t, 3> parse_shape(const std::string& text) {
  const auto [a, b] = [&] {
    const benchdnn::Problem problem =
        benchdnn::may_be_problem(text) ? benchdnn::parse_problem(text) : benchdnn::Problem{};
    return std::pair(problem.source, problem.weights);
  }();
  if (a.size() != 2 || b.size() != 2 || a[1] != b[0]) {
    throw Mistake("the shape " + quote(text) + " is neither MxNxK nor MxK:KxN");
  }
  return {a[0], b[1], a[1]};
}

class Table {
 public:
  Table(TableHeader header, Source& source, Reader& reader)
      : separator_(header.separator), source_(source), reader_(reader) {
    set_header(std::move(header));
  }

  void read() {
    RowParser parser(separator_);
    int64_t first_line = 0;
    for (std::string_view line; source_.next_line(line);) {
      line = source_.with_tabs(line);
      if (!parser.is_within_row()) {
        if (is_comment(line)) continue;
        first_line = source_.line_number();
      }
      if (std::optional<Row> row = parser.feed(line)) {
        row_ = std::move(*row);
        read_row(first_line);
      }
    }
    if (parser.is_within_row()) fail_at(source_.name(), first_line, "a quote is never closed");
  }

 private:
  void set_header(TableHeader header) {
    header_ = std::move(header);
    for (size_t i = 0; i < header_.columns.size(); ++i) {
      const Column column = header_.columns[i];
      if (column == Column::unknown && !header_.has(Column::whole_case)) {
        reader_.warn(printable(source_.name()) + ": the column " + quote(header_.names[i]) +
                     " is not read");
      }
      const bool may_repeat = column == Column::keys || column >= Column::name;
      if (!may_repeat && std::ranges::count(header_.columns, column) > 1) {
        throw Mistake("two columns stand for " + quote(header_.names[i]));
      }
    }
  }

  // The cells of all such columns, joined. Empty if there is none.
  std::string cell(Column column) const {
    const bool is_text = column == Column::name;
    std::string text;
    for (size_t i = 0; i < std::min(row_.size(), header_.columns.size()); ++i) {
      if (header_.columns[i] != column || (is_text ? row_[i].empty() : is_blank(row_[i]))) continue;
      text += (text.empty() ? "" : is_text ? "/" : ",") + row_[i];
    }
    return text;
  }

  std::optional<int64_t> number(Column column, const char* name, int64_t most) const {
    const std::string text = cell(column);
    if (text.empty()) return std::nullopt;
    return parse_cell_integer(name, text, separator_, 0, most);
  }

  // m, n and k.
  std::array<int64_t, 3> sizes() const {
    if (header_.has(Column::shape)) return parse_shape(cell(Column::shape));
    const auto size = [&](Column column, const char* name) {
      if (const auto value = number(column, name, GEMM8_MAX_DIMENSION)) return *value;
      throw Mistake(std::string(name) + " is missing in this row");
    };
    return {size(Column::m, "m"), size(Column::n, "n"), size(Column::k, "k")};
  }

  // The commas between keys are often saved without quotes, and so spill into further cells.
  void take_back_spilt_cells() {
    const size_t width = header_.columns.size();
    const Column last = header_.columns.back();
    for (size_t i = width; i < row_.size() && !row_[i].starts_with('#'); ++i) {
      if (row_[i].empty() || (last == Column::remark && !header_.names.back().empty())) continue;
      if (last != Column::type && last != Column::keys) {
        throw Mistake("the row has more cells than the header has names: " + quote(row_[i]));
      }
      row_[width - 1] += (row_[width - 1].empty() ? "" : ",") + row_[i];
    }
  }

  RecordFields fields() const {
    const auto [m, n, k] = sizes();
    RecordFields record{.m = m,
                        .n = n,
                        .k = k,
                        .lda = number(Column::lda, "lda", kMaxStride),
                        .ldb = number(Column::ldb, "ldb", kMaxStride),
                        .ldc = number(Column::ldc, "ldc", kMaxStride)};
    const auto given = [&](Column column, const char* absent) {
      return cell(column).empty() ? absent : lower(cell(column));
    };
    record.column_major = parse_is_column_major(given(Column::stor, "r"));
    record.trans_a = parse_yes_or_no("transa", given(Column::trans_a, "n"));
    record.trans_b = parse_yes_or_no("transb", given(Column::trans_b, "n"));
    constexpr std::array kPackings{"r", "reorder", "n", "p", "none", "pack"};
    record.packed = parse_word("op_b", given(Column::op_b, "r"), kPackings) < 2;
    for (const auto& [column, key] : {std::pair{Column::alpha, "alpha"}, {Column::beta, "beta"}}) {
      std::string text = cell(column);
      if (separator_ != ',') std::ranges::replace(text, ',', '.');
      if (!text.empty()) record.keys += ',' + (key + ('=' + number_text(parse_float(key, text))));
    }
    for (const auto& [column, key] :
         {std::pair{Column::batch, "batch"}, {Column::calls, "calls"}}) {
      const int64_t count = number(column, key, kMaxCalls).value_or(1);
      if (count != 1) record.keys += ',' + (key + ('=' + std::to_string(count)));
    }
    const std::string name = cell(Column::name);
    record.set_name(name.starts_with("name=") ? unescape_name(name.substr(5)) : name);
    return record;
  }

  std::vector<RecordFields> records() {
    RecordFields record = fields();
    std::string type = cell(Column::type);
    std::string keys = cell(Column::keys);
    // AMD's files call the column of TYPE:KEYS "ops".
    if (type.empty() && is_record_type(keys)) type.swap(keys);
    record.keys += ',' + record_text(keys);
    if (is_record_type(type)) {
      record.type = record_text(type);
      return {record};
    }
    std::vector<RecordFields> records;
    const Words named = split(type, ':');
    if (!type.empty() && named.size() != 3) {
      throw Mistake("the type " + quote(type) + " is neither like u8:s8:f32 nor like u8s8s32of32");
    }
    for (const auto& types : type.empty() ? reader_.default_types() : std::vector<Words>{named}) {
      const auto own_or = [&](Column column, std::string_view other) {
        return cell(column).empty() ? std::string(other) : cell(column);
      };
      records.emplace_back(record).set_types(own_or(Column::a_type, types[0]),
                                             own_or(Column::b_type, types[1]),
                                             own_or(Column::c_type, types[2]));
    }
    return records;
  }

  void read_row(int64_t line) {
    // Empty rows, the titles of sections and totals are no cases.
    const auto filled = std::ranges::count_if(row_, [](auto& text) { return !is_blank(text); });
    const std::string sizes =
        cell(Column::m) + cell(Column::n) + cell(Column::k) + cell(Column::shape);
    if (sizes.empty() || (filled == 1 && !is_digit(sizes[0])) || is_summary(row_)) return;
    if (auto header = as_header(row_, header_.has(Column::shape)))
      return set_header(std::move(*header));
    take_back_spilt_cells();
    if (const std::string whole = cell(Column::whole_case);
        whole.starts_with("r ") || whole.starts_with("c ")) {
      return reader_.add(parse_record(record_text(whole), reader_.as), source_.name(), line);
    }
    for (const RecordFields& record : records()) reader_.add(record.cases(), source_.name(), line);
  }

  TableHeader header_;
  char separator_;
  Row row_;
  Source& source_;
  Reader& reader_;
};

}  // namespace

bool is_table(const Source& source) {
  return find_header(source.with_tabs(source.text())).has_value();
}

void read_table(Source& source, Reader& reader) {
  const std::string_view text = source.with_tabs(source.text());
  const std::optional<TableHeader> header = find_header(text);
  if (!header) throw Mistake("no row names the columns m, n and k");
  std::string_view line;
  while (source.line_number() < header->line) source.next_line(line);
  const bool has_short_records = header->is_over_records() && !header->has(Column::k);
  if (has_short_records || (header->is_over_records() && !has_gap(text, header->separator))) {
    return read_records(source, reader);
  }
  Table(*header, source, reader).read();
}

}  // namespace gemm8::driver
