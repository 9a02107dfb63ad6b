// Parses benchdnn's problems.
#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"

namespace gemm8::driver::benchdnn {
namespace {

// In lower case, without blanks, the name and the "_" before it.
std::string sizes_of(std::string_view problem) {
  std::string sizes = lower(problem.substr(0, problem.find_first_of("nN")));
  std::erase(sizes, ' ');
  if (sizes.ends_with('_')) sizes.pop_back();
  return sizes;
}

// 0 if the text is no list of sizes.
size_t count_tensors(const std::string& sizes) {
  const Words tensors = split(sizes, ':');
  const bool is_sizes =
      is_digits(tensors[0].substr(0, 1)) && tensors[0].find('x') != std::string::npos;
  return is_sizes ? tensors.size() : 0;
}

void read_tensors(const std::string& sizes, Problem& problem) {
  std::vector<std::vector<int64_t>> tensors;
  for (const std::string_view text : split(sizes, ':')) {
    const auto& dims = tensors.emplace_back(parse_integers("a size", text, 0, kMaxCaseBytes));
    if (dims.size() < 2 || dims.size() > kMaxRank) {
      throw Mistake("each tensor of " + quote(sizes) + " must have 2 to " +
                    std::to_string(kMaxRank) + " dimensions");
    }
  }
  if (tensors.size() == 1) {
    problem.is_mnk = true;
    tensors = {{tensors[0][0], tensors[0][2]}, {tensors[0][2], tensors[0][1]}};
  }
  problem.source = tensors[0];
  problem.weights = tensors[1];
  if (tensors.size() == 3) problem.destination = tensors[2];
}

}  // namespace

bool looks_like_problem(std::string_view token) { return count_tensors(sizes_of(token)) == 2; }

bool may_be_problem(std::string_view token) {
  const std::string sizes = sizes_of(token);
  const size_t tensors = count_tensors(sizes);
  return looks_like_problem(token) || tensors == 3 ||
         (tensors == 1 && split(sizes, 'x').size() == 3);
}

Problem parse_problem(std::string_view token) {
  if (!may_be_problem(token)) {
    throw Mistake("cannot read " + quote(token) +
                  "; a problem is MxK:KxN or MxNxK, an option starts with -- and a comment with #");
  }
  Problem problem{.text = std::string(token)};
  read_tensors(sizes_of(token), problem);
  if (const size_t mark = token.find_first_of("nN"); mark != std::string_view::npos) {
    problem.name = trim(token.substr(mark + 1), "\"");
  }
  return problem;
}

}  // namespace gemm8::driver::benchdnn
