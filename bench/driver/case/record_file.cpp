// Reads files of records: AMD's three kinds, and gemm8's own.
#include <algorithm>
#include <utility>

#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/record.hpp"

namespace gemm8::driver {
namespace {

// Throws if the names show that the columns are in another order than a record's.
bool is_column_names(std::string_view text) {
  constexpr size_t kFewestColumns = 7;
  const std::string line = lower(text);
  const Words names = split_fields(line, kFieldSeparators);
  const auto is_data = [](std::string_view name) { return is_digit(name[0]) || name[0] == '*'; };
  if (names.size() < kFewestColumns || names[0] == "r" || names[0] == "c" ||
      std::any_of(names.begin(), names.end(), is_data)) {
    return false;
  }
  constexpr std::array kOrder{"stor", "transa", "transb", "op_a", "op_b", "m",
                              "n",    "k",      "lda",    "ldb",  "ldc"};
  // A line of prose, or a garbled record, must not vanish as a header.
  const auto is_named = [&](const char* known) {
    return std::find(names.begin(), names.end(), known) != names.end();
  };
  if (std::count_if(kOrder.begin(), kOrder.end(), is_named) < 2) return false;
  int previous = -1;
  for (const std::string_view name : names) {
    const std::optional<int> place = find_word(name, kOrder);
    if (place && *place < previous) {
      throw Mistake("the column " + quote(name) + " must come before " + quote(kOrder[previous]));
    }
    previous = place.value_or(previous);
  }
  return true;
}

// If `text` is "[PREFIX:]KEY=VALUE", however it is spaced, gives the value and leaves the prefix.
std::optional<std::string> take_count(std::string& text, std::string_view key) {
  std::string tight = lower(text);
  std::erase_if(tight, [](char c) { return kFieldSeparators.find(c) != std::string_view::npos; });
  const size_t start = tight.find(key);
  if (start == std::string::npos) return std::nullopt;
  text = trim(tight.substr(0, start), ":");
  return tight.substr(start + key.size());
}

// AOCL 4 starts a record with a letter for the types. This gives the record in today's form, from
//   LETTER stor op_b m n k lda ldb ldc    or    LETTER OUTPUT stor transa transb op_a op_b m ...
//   KEYS
std::string without_type_letter(const std::string& text) {
  const Words fields = split_fields(text, kFieldSeparators);
  constexpr std::array kLetters{"i", "u", "s", "v", "f", "b"};
  constexpr std::array kInputs{"u8s8s32", "s8s8s32",   "u8s8s16",
                               "s8s8s16", "f32f32f32", "bf16bf16f32"};
  const std::optional<int> letter = find_word(lower(fields[0]), kLetters);
  const bool is_short = fields.size() == 9 && is_digits(fields[3]);
  if (!letter || (!is_short && fields.size() < 14)) return text;
  const std::string inputs = kInputs[*letter];
  const auto span = [&](size_t first, size_t last) {
    return std::string(fields[first].begin(), fields[last].end());
  };
  if (is_short) {
    return span(1, 1) + " n n n " + span(2, 8) + ' ' + inputs + 'o' +
           inputs.substr(inputs.size() - 3);
  }
  return span(2, 12) + ' ' + inputs + 'o' + span(1, 1) + ':' + span(13, fields.size() - 1);
}

class RecordFile {
 public:
  RecordFile(Source& source, Reader& reader) : source_(source), reader_(reader) {}

  void read() {
    for (bool is_first = true; next();) {
      if (is_first && lower(text_).starts_with("sep=")) continue;  // a note for Excel
      const bool opens_file = std::exchange(is_first, false);
      if (opens_file && is_column_names(text_)) continue;
      if (is_record()) {
        add(parse_record(without_type_letter(text_), reader_.as));
      } else if (const auto groups = take_count(text_, "group_count=")) {
        read_batch(parse_integer("group_count", *groups, 1, kMaxCases), true);
      } else if (const auto products = take_count(text_, ":bs=")) {
        read_batch(parse_integer("bs", *products, 1, kMaxCases), false);
      } else if (opens_file && !has_header_) {
        throw UnknownFormat(source_.name(), source_.line_number(),
                            "unknown format: cannot read " + quote(text_) +
                                "; a table needs a header with M, N and K, and a comment starts "
                                "with #. docs/case-format.md lists the formats");
      } else {
        add(parse_record(text_, reader_.as));
      }
    }
  }

 private:
  bool next() {
    for (std::string_view line; source_.next_line(line);) {
      text_ = record_text(line);
      if (!text_.empty()) return true;
    }
    return false;
  }

  // A record opens with a letter that stands alone.
  bool is_record() const {
    return text_[0] != '*' && text_.find_first_of(kFieldSeparators) == 1 &&
           split_fields(text_, kFieldSeparators).size() > 2;
  }

  void add(const std::vector<Case>& cases) {
    reader_.add(cases, source_.name(), source_.line_number());
  }

  // The current line has been cut down to its TYPE. In AOCL 5.1 the groups have no size, and are
  // one product each.
  void read_batch(int64_t count, bool has_sizes) {
    const std::string type = text_;
    check_group_type(type);
    for (int64_t group = 1; group <= count; ++group) {
      const auto next_in_group = [&] {
        if (next()) return;
        throw Mistake("the file ends within group " + std::to_string(group) + " of " +
                      std::to_string(count));
      };
      next_in_group();
      if (!has_sizes) {
        add(parse_group(text_, type, 1));
        continue;
      }
      const std::string line = text_;
      const auto size = take_count(text_, "group_size=");
      if (!size || !text_.empty()) throw Mistake("expected group_size=N, but found " + quote(line));
      const int64_t members = parse_integer("group_size", *size, 1, kMaxProducts);
      next_in_group();
      add(parse_group(text_, type, members));
    }
  }

  Source& source_;
  Reader& reader_;
  const bool has_header_ = source_.line_number() > 0;
  std::string text_;
};

}  // namespace

void read_records(Source& source, Reader& reader) { RecordFile(source, reader).read(); }

}  // namespace gemm8::driver
