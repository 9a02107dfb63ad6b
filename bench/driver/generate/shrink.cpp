// Works on the case's line, so that it needs no change when the format gains a key. The reader
// refuses the edits that make no sense.
#include "bench/driver/generate/shrink.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>

#include "bench/driver/case/read.hpp"

namespace gemm8::driver {
namespace {

constexpr int kMostRuns = 5000;

std::string edited(std::string line, size_t at, size_t length, const std::string& text) {
  return line.replace(at, length, text);
}

// No edit can be undone by another, so the search ends.
std::vector<std::string> simpler_lines(const std::string& line, const char* plainest_type) {
  std::vector<std::string> lines;
  const size_t type = line.rfind(' ') + 1;
  for (size_t at = line.find(':', type); at < line.size(); at = line.find(',', at + 1)) {
    const size_t end = std::min(line.find(',', at + 1), line.size());
    if (end > at + 1) lines.push_back(edited(line, at + 1, end - at - 1, ""));
    // Keys that need each other, as those of groups do, can only go together.
    if (end < line.size()) lines.push_back(line.substr(0, at + 1));
  }
  const std::string type_name = line.substr(type, line.find(':', type) - type);
  if (type_name != plainest_type) {
    lines.push_back(edited(line, type, type_name.size(), plainest_type));
  }
  if (line[0] == 'c') lines.push_back(edited(line, 0, 1, "r"));
  for (size_t at = 2; at < type; ++at) {
    if (std::strchr("tr", line[at]) != nullptr) lines.push_back(edited(line, at, 1, "n"));
  }
  for (size_t at = 1; at < line.size(); ++at) {
    if (std::isdigit(line[at]) == 0 || std::strchr(" =x@/", line[at - 1]) == nullptr) continue;
    char* end = nullptr;
    const int64_t value = std::strtol(&line[at], &end, 10);
    const size_t length = end - &line[at];
    if (at < type) lines.push_back(edited(line, at, length, "-"));
    if (value <= 1) continue;
    lines.push_back(edited(line, at, length, "1"));
    // By powers of two, so that K can stay a multiple of a block.
    for (auto cut = static_cast<int64_t>(std::bit_floor<uint64_t>(value - 1)); cut > 0; cut /= 2) {
      lines.push_back(edited(line, at, length, std::to_string(value - cut)));
    }
  }
  return lines;
}

}  // namespace

Case shrink(const Case& failing, Runner& runner) {
  Case smallest = failing;
  int runs = 0;
  const auto still_fails = [&](const std::string& line) {
    try {
      Case c = from_line(line);
      const auto is_failure = [](const Result& result) { return result.status == Status::failed; };
      if (c != smallest &&
          (++runs > kMostRuns || std::ranges::none_of(runner.run(c), is_failure))) {
        return false;
      }
      smallest = std::move(c);
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  for (std::string line = to_line(failing);;) {
    const std::vector<std::string> lines =
        simpler_lines(line, failing.kind == Kind::eltwise ? "f32of32" : "u8s8s32os32");
    const auto next = std::ranges::find_if(lines, still_fails);
    if (next == lines.end()) return smallest;
    line = *next;
  }
}

}  // namespace gemm8::driver
