// One record of 8 or 12 fields, and the cases that it stands for.
#include "bench/driver/case/record.hpp"

#include <algorithm>
#include <utility>

#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/record_types.hpp"
#include "bench/driver/case/validate.hpp"
#include "src/base/words.hpp"

namespace gemm8::driver {
namespace {

// A numeric field. "-" leaves it to be worked out.
struct Field {
  const char* name = "";
  std::optional<int64_t> value;
};

struct Record {
  bool is_short = false;  // 8 fields, whose last two numbers are in lda and ldb
  bool column_major = false, trans_a = false, trans_b = false, trans_c = false;
  bool packed = false;
  Field m, n, k, lda, ldb, ldc;
  std::string_view tail;  // TYPE and the keys
};

bool is_numeric(std::string_view field) {
  return is_digit(field[0]) || field[0] == '-' || field[0] == '+';
}

char parse_letter(const char* name, std::string_view field, std::span<const char* const> letters) {
  return letters[parse_word(name, lower(field), letters)][0];
}

Record parse_fields(std::string_view text) {
  const Words fields = split_fields(text, kFieldSeparators);
  const auto is_letter = [](std::string_view field) {
    return field.size() == 1 && !is_numeric(field);
  };
  auto first_number = std::find_if_not(fields.begin(), fields.end(), is_letter);
  const auto is_count_of_letters = [](auto count) { return count == 3 || count == 5; };
  // A misspelt letter is better reported as such.
  if (const auto numeric = std::find_if(fields.begin(), fields.end(), is_numeric);
      numeric != fields.end() && is_count_of_letters(numeric - fields.begin())) {
    first_number = numeric;
  }
  const auto letters = first_number - fields.begin();
  const auto numbers = std::find_if_not(first_number, fields.end(), is_numeric) - first_number;
  if (!is_count_of_letters(letters)) {
    throw Mistake("cannot read " + quote(text) +
                  "; a record is 'stor transa transb op_a op_b m n k lda ldb ldc TYPE' or "
                  "'stor transa transb m n lda ldb TYPE', and a comment starts with #");
  }
  Record record{.is_short = letters == 3};
  if (numbers != letters + 1) {
    const auto stray = first_number + numbers;
    const bool is_inside = fields.end() - stray > 1 && is_numeric(stray[1]) && numbers <= letters;
    throw Mistake(std::string("expected the numbers ") +
                  (record.is_short ? "m n lda ldb" : "m n k lda ldb ldc") + ", but found " +
                  (is_inside ? quote(*stray) + " among them" : std::to_string(numbers)));
  }
  constexpr std::array kOrders{"r", "c"};
  constexpr std::array kTransposes{"n", "t"};
  constexpr std::array kPackings{"n", "p", "r"};
  record.column_major = parse_letter("stor", fields[0], kOrders) == 'c';
  record.trans_a = parse_letter("transa", fields[1], kTransposes) == 't';
  record.trans_b = parse_letter("transb", fields[2], kTransposes) == 't';
  if (!record.is_short) {
    parse_letter("op_a", fields[3], kPackings);
    record.packed = parse_letter("op_b", fields[4], kPackings) == 'r';
  }
  auto next = first_number;
  const auto number = [&](const char* name, int64_t most) -> Field {
    const std::string_view field = *next++;
    return {name, field == "-" ? std::nullopt : std::optional(parse_integer(name, field, 0, most))};
  };
  // A skipped case may have come from a format with longer sizes.
  const bool says_skip = text.find("skip=") != std::string_view::npos;
  const int64_t longest = says_skip ? kMaxCaseBytes : GEMM8_MAX_DIMENSION;
  record.m = number("m", longest);
  record.n = number("n", longest);
  if (!record.is_short) record.k = number("k", longest);
  record.lda = number("lda", kMaxStride);
  record.ldb = number("ldb", kMaxStride);
  if (!record.is_short) record.ldc = number("ldc", kMaxStride);
  if (next != fields.end()) record.tail = text.substr(next->data() - text.data());
  return record;
}

// Sets a size that the case decides, or that only the field can.
int64_t size_from(const Field& field, std::optional<int64_t> derived, const char* why = "") {
  if (!derived && !field.value) throw Mistake(std::string(field.name) + " must be a number");
  if (derived && field.value && *derived != *field.value) {
    throw Mistake(std::string(field.name) + " is " + std::to_string(*field.value) + "; " + why +
                  " it must be " + std::to_string(*derived) + " or '-'");
  }
  return derived ? *derived : *field.value;
}

std::optional<Convolution> read_geometry(Keys& keys) {
  const auto text = keys.take_value("conv");
  const auto sizes = parse_integers("a size in conv", text.value_or("0"), 0, GEMM8_MAX_DIMENSION);
  constexpr const char* kUsage =
      "a convolution needs conv=BATCHxHEIGHTxWIDTHxCHANNELS, without the height in one dimension "
      "and with a DEPTH before it in three";
  if (text && (sizes.size() < 3 || sizes.size() > 5)) throw Mistake(kUsage);
  const size_t rank = text ? sizes.size() - 2 : 0;
  Convolution conv{.batch = sizes.front(),
                   .height = 1,
                   .in_channels = sizes.back(),
                   .kernel_depth = rank == 3 ? 1 : 0};
  // A side has a number for each axis. Fewer are repeated, so that pad=1 is 1x1x1x1.
  using Side = std::array<int64_t*, 3>;
  const auto set = [&](const char* key, std::span<const int64_t> values,
                       std::initializer_list<Side> sides) {
    if (const size_t all = rank * sides.size();
        values.size() != 1 && values.size() != rank && values.size() != all) {
      throw Mistake(std::string(key) + " takes " + std::to_string(all) + " numbers");
    }
    size_t i = 0;
    for (const Side& side : sides) {
      for (int64_t* target : std::span(side).last(rank)) *target = values[i++ % values.size()];
    }
  };
  const auto read = [&](const char* key, int64_t least, std::initializer_list<Side> sides) {
    const auto value = keys.take_value(key);
    if (!value) return;
    if (!text) throw Mistake(kUsage);
    if (sides.size() == 2 && !is_numeric(*value)) {
      conv.padding =
          static_cast<gemm8_padding>(parse_word("padding", *value, detail::kPaddingWords));
      return;
    }
    set(key, parse_integers(key, *value, least, GEMM8_MAX_DIMENSION), sides);
  };
  read("kernel", 1, {{&conv.kernel_depth, &conv.kernel_height, &conv.kernel_width}});
  read("stride", 1, {{&conv.stride_depth, &conv.stride_height, &conv.stride_width}});
  read("dilation", 1, {{&conv.dilation_depth, &conv.dilation_height, &conv.dilation_width}});
  read("pad", 0,
       {{&conv.pad_front, &conv.pad_top, &conv.pad_left},
        {&conv.pad_back, &conv.pad_bottom, &conv.pad_right}});
  conv.groups = keys.take_integer("groups", 1, GEMM8_MAX_DIMENSION, 1);
  if (!text && conv.groups > 1) throw Mistake(kUsage);
  if (!text) return std::nullopt;
  set("conv", std::span(sizes).subspan(1, rank), {{&conv.depth, &conv.height, &conv.width}});
  return conv;
}

void read_sizes(const Record& record, Keys& keys, Case& c) {
  c.n = size_from(record.n, std::nullopt);
  if (const std::optional<Convolution> conv = read_geometry(keys)) {
    if (c.kind == Kind::eltwise) throw Mistake("a convolution needs the TYPE of a product");
    c.kind = Kind::conv;
    c.conv = *conv;
    const Shape patches = patch_matrix(*conv, c.n);
    c.m = size_from(record.m, patches.rows, "for this convolution");
    c.k = size_from(record.k, patches.columns, "for this convolution");
    return;
  }
  c.m = size_from(record.m, std::nullopt);
  c.k = c.kind == Kind::eltwise ? size_from(record.k, 0, "without a product")
                                : size_from(record.k, std::nullopt);
}

Matrix read_matrix(gemm8_type type, Shape shape, bool column_major, const Field& ld, Keys& keys,
                   const char* strides_key) {
  Matrix matrix = layout::dense(shape, column_major);
  matrix.type = type;
  if (const auto text = keys.take_value(strides_key)) {
    if (ld.value) throw Mistake(std::string("with ") + strides_key + ", write '-' for " + ld.name);
    parse_strides(strides_key, *text, matrix);
  } else if (ld.value) {
    const int64_t least = column_major ? shape.rows : shape.columns;
    if (*ld.value < least) {
      throw Mistake(std::string(ld.name) + " is " + std::to_string(*ld.value) +
                    "; the leading dimension of this " + std::to_string(shape.rows) + " x " +
                    std::to_string(shape.columns) + " matrix must be at least " +
                    std::to_string(least));
    }
    (column_major ? matrix.col_stride : matrix.row_stride) = *ld.value;
  }
  return matrix;
}

Case make_case(const Record& record, const RecordType& type, const std::vector<Key>& key_list) {
  Keys keys(key_list);
  Case c;
  c.kind = type.is_eltwise() ? Kind::eltwise : Kind::gemm;
  c.skip = type.skip;
  if (type.a == 0) c.foreign_type = type.name;
  c.weights = record.packed ? Weights::packed : Weights::plain;
  read_sizes(record, keys, c);
  c.shortlist_from = keys.take_integer("shortlist", 1, GEMM8_MAX_DIMENSION, 0);

  const bool by_columns = record.column_major;
  c.a = read_matrix(type.a, shape_of_a(c), by_columns != record.trans_a, record.lda, keys,
                    "a_strides");
  if (c.kind == Kind::eltwise) {
    size_from(record.ldb, 0, "without a product");
    if (record.trans_b) throw Mistake("transb is t, but there is no B");
  } else {
    c.b = read_matrix(type.b, shape_of_b(c), by_columns != record.trans_b, record.ldb, keys,
                      "b_strides");
  }
  c.c =
      read_matrix(type.c, {c.m, c.n}, by_columns != record.trans_c, record.ldc, keys, "c_strides");

  c.b_format.bits = type.bits;
  read_format_keys(keys, c);
  read_batch_keys(keys, c);
  read_call_keys(keys, c);
  const Words& amd_passes = all_eltwise_types();
  const bool always_scales = record.is_short && type.name != "bf16of32" &&
                             std::count(amd_passes.begin(), amd_passes.end(), type.name) > 0;
  read_arithmetic_keys(keys, always_scales, c);
  validate(c);
  return c;
}

// AMD's reading of 8 fields: m n lda ldb, where B is the output.
Record as_eltwise(Record record) {
  record.trans_c = std::exchange(record.trans_b, false);
  record.ldc = std::exchange(record.ldb, {});
  return record;
}

// The other one: m n k ldc, with packed weights.
Record as_gemm(Record record) {
  record.k = {"k", std::exchange(record.lda.value, std::nullopt)};
  record.ldc = {"ldc", std::exchange(record.ldb.value, std::nullopt)};
  record.packed = true;
  if (record.k.value > GEMM8_MAX_DIMENSION) {
    throw Mistake("k is above the limit of " + std::to_string(GEMM8_MAX_DIMENSION));
  }
  return record;
}

std::vector<Case> read_both_ways(const Record& record, std::string_view type_name,
                                 const std::vector<Key>& keys, ReadAs as) {
  const bool is_all = type_name == "*";
  if (!is_all && !parse_record_type(type_name).is_eltwise()) {
    return {make_case(as_gemm(record), parse_record_type(type_name), keys)};
  }
  const auto read = [&](bool is_gemm) {
    std::vector<Case> cases;
    for (const std::string_view name : is_all ? all_eltwise_types() : Words{type_name}) {
      if (!is_gemm) {
        cases.push_back(make_case(as_eltwise(record), parse_record_type(name), keys));
      } else if (!is_all || name.starts_with("f32")) {  // each output type once
        const std::string product = "u8s8s32" + std::string(name.substr(name.find('o')));
        cases.push_back(make_case(as_gemm(record), parse_record_type(product), keys));
      }
    }
    return cases;
  };
  if (as != ReadAs::both) return read(as == ReadAs::gemm);

  std::vector<Case> cases;
  std::vector<std::string> causes;
  for (const bool is_gemm : {false, true}) {
    try {
      for (Case& c : read(is_gemm)) cases.push_back(std::move(c));
    } catch (const Mistake& mistake) {
      causes.emplace_back(mistake.what());
    }
  }
  if (causes.empty()) return cases;
  if (cases.empty()) throw Mistake(causes[0]);
  throw Mistake(causes[0] + (cases[0].kind == Kind::eltwise
                                 ? " (--as=eltwise reads the line as m n lda ldb alone)"
                                 : " (--as=gemm reads the line as m n k ldc alone)"));
}

bool ends_with_name_key(std::string_view text) {
  text = trim(text);
  return lower(text.substr(text.find_last_of(" ,;:") + 1)) == "name";
}

// A name is text, so it may hold a '#', and in quotes a blank or a comma too. A spreadsheet doubles
// the quotes.
std::string_view take_name(std::string_view& line) {
  line = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  for (const std::string_view mark : {"\"\"", "\"", "'"}) {
    const size_t end = line.find(mark, mark.size());
    if (!line.starts_with(mark) || end == std::string_view::npos) continue;
    const std::string_view name = line.substr(mark.size(), end - mark.size());
    line.remove_prefix(end + mark.size());
    return name;
  }
  const std::string_view name = line.substr(0, line.find_first_of(" ,;\""));
  line.remove_prefix(name.size());
  return name;
}

}  // namespace

std::string record_text(std::string_view line) {
  std::string text;
  while (!line.empty() && line[0] != '#') {
    const char c = line[0];
    line.remove_prefix(1);
    if (c == '=' && ends_with_name_key(text)) {
      text += '=' + escape_name(unescape_name(take_name(line)));
    } else if (c != '"') {
      text += c;
    }
  }
  return std::string(trim(text, kFieldSeparators));
}

std::vector<Case> parse_record(std::string_view text, ReadAs as) {
  const Record record = parse_fields(text);
  if (record.tail.empty()) throw Mistake("the record ends before its TYPE, such as u8s8s32of32");
  const std::string type = lower(record.tail.substr(0, record.tail.find_first_of(" ,;:")));
  std::string_view rest = trim(record.tail.substr(type.size()), kFieldSeparators);
  if (rest.starts_with(':')) rest.remove_prefix(1);
  const std::vector<Key> keys = parse_keys(rest);
  if (record.is_short) return read_both_ways(record, type, keys, as);

  const bool is_skipped = find_row(keys, "skip") != nullptr;
  std::vector<Case> cases;
  for (const std::string_view name : type == "*" ? all_gemm_types() : Words{type}) {
    cases.push_back(make_case(record, parse_record_type(name, is_skipped), keys));
  }
  return cases;
}

void check_group_type(std::string_view type) {
  if (type != "*" && parse_record_type(type).is_eltwise()) {
    throw Mistake("a batch needs the TYPE of a product, not " + quote(type));
  }
}

std::vector<Case> parse_group(std::string_view text, std::string_view type, int64_t size) {
  const Record record = parse_fields(text);
  if (record.is_short)
    throw Mistake("a group needs stor transa transb op_a op_b m n k lda ldb ldc");
  std::vector<Key> keys = parse_keys(record.tail);
  keys.push_back({"pointers", std::to_string(size)});
  std::vector<Case> cases;
  for (const std::string_view name : type == "*" ? all_gemm_types() : Words{type}) {
    if (type == "*" && name == "u8s4s32os32") continue;  // AMD's batch bench lacks it
    cases.push_back(make_case(record, parse_record_type(name), keys));
  }
  return cases;
}

}  // namespace gemm8::driver
