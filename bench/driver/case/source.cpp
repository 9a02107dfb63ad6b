// A file as clean lines, however it was saved.
#include "bench/driver/case/source.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/read.hpp"

namespace gemm8::driver {
namespace {

enum class Encoding : uint8_t { utf8, utf16_little, utf16_big };

// Without a byte-order mark, the zero byte of an ASCII character gives UTF-16 away.
Encoding encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return Encoding::utf8;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) {
    return Encoding::utf16_little;
  }
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return Encoding::utf16_big;
  return Encoding::utf8;
}

char32_t take_utf16(std::string_view& bytes, bool is_big) {
  constexpr char32_t kReplacement = 0xFFFD;
  const auto peek = [&]() -> char32_t {
    if (bytes.size() < 2) return kReplacement;
    return static_cast<unsigned char>(bytes[is_big ? 0 : 1]) << 8 |
           static_cast<unsigned char>(bytes[is_big ? 1 : 0]);
  };
  const char32_t first = peek();
  bytes.remove_prefix(std::min<size_t>(2, bytes.size()));
  if (first < 0xD800 || first > 0xDFFF) return first;
  const char32_t second = peek();
  if (first > 0xDBFF || second < 0xDC00 || second > 0xDFFF) return kReplacement;
  bytes.remove_prefix(2);
  return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
}

// What word processors and web pages put in the place of ASCII.
char32_t plain_form(char32_t code) {
  if (code >= 0x2000 && code <= 0x200A) return ' ';
  switch (code) {
    case '\t':
    case '\v':
    case '\f':
    case 0xA0:
    case 0x202F:
    case 0x3000:
      return ' ';
    case '\r':
      return '\n';
    case 0x201C:
    case 0x201D:
      return '"';
    case 0x2212:
      return '-';
    case 0xD7:
      return 'x';
    default:
      return code;
  }
}

// A byte-order mark (files are joined with theirs), a zero-width space, DOS's end of file.
bool is_invisible(char32_t code) { return code == 0xFEFF || code == 0x200B || code == 0x1A; }

}  // namespace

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

  std::string bytes;
  std::array<char, 16384> block{};
  while (std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (bytes.size() > kMaxFileBytes) {
      throw Mistake(quote(path) + " is larger than the limit of " +
                    std::to_string(kMaxFileBytes >> 20) + " MiB");
    }
  }
  if (std::ferror(file) != 0) throw failure();
  return bytes;
}

Source::Source(std::string_view name, std::string_view bytes) : name_(name) {
  const Encoding encoding = encoding_of(bytes);
  text_.reserve(bytes.size());
  int64_t line = 1;
  size_t line_start = 0;
  for (char32_t previous = 0; !bytes.empty();) {
    const char32_t code = encoding == Encoding::utf8
                              ? take_character(bytes)
                              : take_utf16(bytes, encoding == Encoding::utf16_big);
    if (code == 0) fail_at(name, line, "a zero byte; this is not a text file");
    if (!is_invisible(code) && (code != '\n' || previous != '\r')) append(plain_form(code));
    previous = code;
    if (text_.size() > line_start && text_.back() == '\n') {
      line_start = text_.size();
      ++line;
    } else if (text_.size() - line_start > kMaxLineBytes) {
      fail_at(name, line,
              "the line is longer than the limit of " + std::to_string(kMaxLineBytes) + " bytes");
    }
  }
}

void Source::append(char32_t code) {
  if (code < 0x80) {
    text_ += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  text_ += static_cast<char>(0xFF80U >> trailing | code >> 6 * trailing);
  for (int i = trailing - 1; i >= 0; --i) text_ += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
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
