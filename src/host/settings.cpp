#include "src/host/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "src/os/process.hpp"

namespace gemm8::detail {
namespace {

bool parse_isa(const char* text, Isa& result) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  for (const IsaRow& row : kIsas) {
    if (!std::ranges::equal(std::string_view(text), std::string_view(row.name), {}, lower))
      continue;
    result = row.isa;
    return true;
  }
  return false;
}

constexpr auto kIsaChoices = [] {
  std::array<char, 24 * kIsas.size()> text{};
  auto* next = text.data();
  for (const IsaRow& row : kIsas) {
    const std::string_view joint = next == text.data() ? "" : &row == &kIsas.back() ? " or " : ", ";
    next = std::ranges::copy(std::string_view(row.name), std::ranges::copy(joint, next).out).out;
  }
  return text;
}();

bool parse_threads(const char* text, int& result) {
  const char* end = text + std::strlen(text);
  int count = 0;
  if (std::from_chars(text, end, count).ptr != end) return false;
  if (count < 1 || count > GEMM8_MAX_THREADS) return false;
  result = count;
  return true;
}

bool parse_switch(const char* text, bool& result) {
  result = std::strcmp(text, "1") == 0;
  return result || std::strcmp(text, "0") == 0;
}

}  // namespace

Settings read_settings() noexcept {
  Settings result;
  const auto read = [&result](const char* name, auto parse, auto& field, const char* expected) {
    const char* text = environment_variable(name);
    if (text == nullptr || text[0] == '\0' || parse(text, field)) return;
    const int shown = static_cast<int>(std::min<size_t>(std::strcspn(text, "\r\n"), 40));
    const size_t used = std::strlen(result.errors);
    std::snprintf(result.errors + used, sizeof result.errors - used,
                  "%s=%.*s is ignored; it must be %s\n", name, shown, text, expected);
  };
  static_assert(GEMM8_MAX_THREADS == 1024);
  read("GEMM8_MAX_ISA", parse_isa, result.max_isa, kIsaChoices.data());
  read("GEMM8_NUM_THREADS", parse_threads, result.threads, "a number from 1 to 1024");
  read("GEMM8_DYNAMIC", parse_switch, result.dynamic, "0 or 1");
  read("GEMM8_VERBOSE", parse_switch, result.verbose, "0 or 1");
  read("GEMM8_PERF_MAP", parse_switch, result.perf_map, "0 or 1");
  return result;
}

}  // namespace gemm8::detail
