// A file as clean lines, however it was saved.
#include "bench/driver/case/source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/read.hpp"

namespace gemm8::driver {
namespace {

using namespace std::string_view_literals;

// What a file may have in the place of plain ASCII. The first row that fits counts.
struct LookAlike {
  std::string_view typed, meant;
};
constexpr LookAlike kLookAlikes[] = {
    {"\r\n", "\n"},
    {"\r", "\n"},
    // Blanks, quotes and signs from word processors and web pages.
    {"\v", " "},
    {"\f", " "},
    {"\u00A0", " "},
    {"\u2000", " "},
    {"\u2001", " "},
    {"\u2002", " "},
    {"\u2003", " "},
    {"\u2004", " "},
    {"\u2005", " "},
    {"\u2006", " "},
    {"\u2007", " "},
    {"\u2008", " "},
    {"\u2009", " "},
    {"\u200A", " "},
    {"\u202F", " "},
    {"\u3000", " "},
    {"\u201C", "\""},
    {"\u201D", "\""},
    {"\u2212", "-"},
    {"\u00D7", "x"},
    // A byte-order mark (files are joined with theirs), a zero-width space, DOS's end of file.
    {"\uFEFF", ""},
    {"\u200B", ""},
    {"\x1A", ""}};

// In place, since no replacement is longer than what it replaces.
void replace_look_alikes(std::string& text) {
  auto out = text.begin();
  for (std::string_view rest = text; !rest.empty();) {
    LookAlike next{rest.substr(0, 1), rest.substr(0, 1)};
    if (const auto byte = static_cast<unsigned char>(rest[0]); byte < ' ' || byte > '~') {
      const auto fits = [&](const LookAlike& row) { return rest.starts_with(row.typed); };
      if (const auto* row = std::ranges::find_if(kLookAlikes, fits); row != std::end(kLookAlikes)) {
        next = *row;
      }
    }
    for (const char c : next.meant) *out++ = c;
    rest.remove_prefix(next.typed.size());
  }
  text.erase(out, text.end());
}

}  // namespace

UnknownFormat::UnknownFormat(std::string_view file, int64_t line, std::string_view cause)
    : InputError(printable(file) + ':' + std::to_string(line) + ": " + std::string(cause)) {}

void fail_at(std::string_view file, int64_t line, std::string_view cause) {
  throw InputError(printable(file) + ':' + std::to_string(line) + ": " + std::string(cause));
}

std::string load_file(const std::string& path) {
  const auto failure = [&] {
    return Mistake("cannot read " + quote(path) + ": " + std::generic_category().message(errno));
  };
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), close);
  FILE* file = path == "-" ? stdin : opened.get();
  if (file == nullptr) throw failure();

  const auto check_size = [&](size_t size) {
    if (size <= kMaxFileBytes) return;
    throw Mistake(quote(path) + " is larger than the limit of " +
                  std::to_string(kMaxFileBytes >> 20) + " MiB");
  };
  std::error_code has_no_size;  // as a pipe has none
  if (const size_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    check_size(size);
  }
  std::string bytes;
  std::array<char, 16384> block{};
  while (std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    check_size(bytes.size());
  }
  if (std::ferror(file) != 0) throw failure();
  return bytes;
}

Source::Source(std::string_view name, std::string_view bytes) : name_(name), text_(decode(bytes)) {
  // Single zero bytes are the upper halves of ASCII in UTF-16 that has lost its mark.
  if (const size_t at = text_.find("\0\0"sv); at != std::string::npos) {
    const std::string_view before = text().substr(0, at);
    throw UnknownFormat(name, 1 + std::ranges::count(before, '\n'),
                        "unknown format: this is not a text file; save a workbook as CSV");
  }
  std::erase(text_, '\0');
  replace_look_alikes(text_);
  int64_t line = 1;
  for (std::string_view rest = text_; !rest.empty(); ++line) {
    if (take_until(rest, '\n').size() <= kMaxLineBytes) continue;
    fail_at(name, line,
            "the line is longer than the limit of " + std::to_string(kMaxLineBytes) + " bytes");
  }
  if (text_.find('\t') != std::string::npos) tabbed_ = text_;
  std::ranges::replace(text_, '\t', ' ');
}

std::string_view Source::with_tabs(std::string_view part) const {
  if (tabbed_.empty()) return part;
  return std::string_view(tabbed_).substr(part.data() - text_.data(), part.size());
}

bool Source::next_line(std::string_view& line) {
  if (position_ >= text_.size()) return false;
  std::string_view rest = text().substr(position_);
  line = take_until(rest, '\n');
  position_ += line.size() + 1;
  ++line_number_;
  return true;
}

}  // namespace gemm8::driver
