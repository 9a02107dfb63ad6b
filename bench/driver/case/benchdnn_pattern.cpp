// The pattern of --match. It has a file to itself because <regex> is slow to compile.
#include <regex>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"

namespace gemm8::driver::benchdnn {
namespace {

// Backtracking can take exponential time; libstdc++ can be told to do without it.
#ifdef __GLIBCXX__
constexpr auto kSyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
#else
constexpr auto kSyntax = std::regex::ECMAScript;
#endif

}  // namespace

std::function<bool(const std::string&)> parse_pattern(std::string_view text) {
  if (text.empty()) return {};
  if (text.size() > kMaxPatternBytes) {
    throw Mistake("--match is longer than the limit of " + std::to_string(kMaxPatternBytes) +
                  " bytes");
  }
  // Either multiplies the work by any amount, in a pattern of any length.
  if (text.find('{') != std::string_view::npos || text.find("(?=") != std::string_view::npos ||
      text.find("(?!") != std::string_view::npos) {
    throw Mistake("--match takes no counted repeats and no look-ahead");
  }
  try {
    [[maybe_unused]] const std::regex alone(text.begin(), text.end(),
                                            kSyntax);  // "a)(b" would pass below
    // One pass over the line, where a search would start again at each character.
    const std::regex whole(".*(?:" + std::string(text) + ").*", kSyntax);
    return [whole](const std::string& line) { return std::regex_match(line, whole); };
  } catch (const std::regex_error& error) {
    throw Mistake("--match is " + quote(text) +
                  ", which is no regular expression: " + error.what());
  }
}

}  // namespace gemm8::driver::benchdnn
