#include "bench/driver/case/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace gemm8::driver {
namespace {

using namespace std::string_view_literals;

// `replace` gives what stands for a code unit that the encoding does not allow.
std::string to_utf8(std::string_view bytes, bool is_utf16, std::string (*replace)(char)) {
  const char* encoding = is_utf16 ? "UTF-16" : "UTF-8";
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    throw std::system_error(errno, std::generic_category(), encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  char* in = const_cast<char*>(bytes.data());
  for (size_t left = bytes.size(); left > 0;) {
    std::array<char, 16384> block;
    char* out = block.data();
    size_t room = block.size();
    const bool is_stuck = iconv(opened, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
    text.append(block.data(), out);
    if (!is_stuck) continue;
    text += replace(*in);
    const size_t unit = std::min<size_t>(is_utf16 ? 2 : 1, left);
    in += unit;
    left -= unit;
  }
  return text;
}

std::string as_character(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  if (code < 0x80) return {byte};
  return {static_cast<char>(0xC0 | code >> 6), static_cast<char>(0x80 | (code & 0x3F))};
}

std::string as_replacement(char /*byte*/) { return "\uFFFD"; }

std::string as_escape(char byte) { return hex_escape("\\x", byte); }

// Characters that steer a terminal or that XML cannot hold. UTF-8 sorts as its characters do.
struct Range {
  std::string_view first, last;
};
constexpr std::array kUnprintable{Range{"\0"sv, "\x1F"},
                                  Range{"\x7F", "\x7F"},
                                  Range{"\u0080", "\u009F"},
                                  Range{"\u2028", "\xE2\x80\xAE"},
                                  Range{"\xE2\x81\xA6", "\xE2\x81\xA9"},
                                  Range{"\xEF\xBF\xBE", "\xEF\xBF\xBF"}};

}  // namespace

std::string decode(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  return to_utf8(bytes, is_utf16, is_utf16 ? as_replacement : as_character);
}

std::string printable(std::string_view text) {
  const std::string valid = to_utf8(text, false, as_escape);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto range = std::ranges::find_if(kUnprintable, [&](const Range& r) {
      const std::string_view head = rest.substr(0, r.first.size());
      return head >= r.first && head <= r.last;
    });
    const bool is_plain = range == kUnprintable.end();
    const std::string_view bytes = rest.substr(0, is_plain ? 1 : range->first.size());
    for (const char byte : bytes) result += is_plain ? std::string{byte} : as_escape(byte);
    rest.remove_prefix(bytes.size());
  }
  return result;
}

std::string hex_escape(std::string_view prefix, char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const auto bits = static_cast<unsigned char>(byte);
  return std::string(prefix) + kDigits[bits >> 4] + kDigits[bits & 15];
}

}  // namespace gemm8::driver
