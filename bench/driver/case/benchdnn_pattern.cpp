// The pattern of --match.
#include <regex.h>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"

namespace gemm8::driver::benchdnn {
namespace {

// Null if the text is no expression in this syntax, with the reason in `cause`.
std::shared_ptr<regex_t> compile(const std::string& text, int syntax, std::string& cause) {
  regex_t compiled;
  if (const int error = regcomp(&compiled, text.c_str(), syntax | REG_NOSUB); error != 0) {
    std::array<char, 128> words{};
    regerror(error, &compiled, words.data(), words.size());
    cause = words.data();
    return nullptr;
  }
  return {new regex_t(compiled), [](regex_t* owned) {
            regfree(owned);
            delete owned;
          }};
}

}  // namespace

// benchdnn takes a POSIX basic expression, in which "sum+relu" is plain text. Files written for
// gemm8 also use the extended syntax, as in "bert|vit". A case is kept if either reading matches.
std::function<bool(const std::string&)> parse_pattern(std::string_view text) {
  if (text.empty()) return {};
  if (text.size() > kMaxPatternBytes) {
    throw Mistake("--match is longer than the limit of " + std::to_string(kMaxPatternBytes) +
                  " bytes");
  }
  std::string cause;
  const auto extended = compile(std::string(text), REG_EXTENDED, cause);
  const auto basic = compile(std::string(text), 0, cause);
  if (!basic && !extended) {
    throw Mistake("--match is " + quote(text) + ", which is no regular expression: " + cause);
  }
  return [basic, extended](const std::string& line) {
    const auto matches = [&](const std::shared_ptr<regex_t>& pattern) {
      return pattern && regexec(pattern.get(), line.c_str(), 0, nullptr, 0) == 0;
    };
    return matches(basic) || matches(extended);
  };
}

}  // namespace gemm8::driver::benchdnn
