// benchdnn's --grouped, as in a mixture of experts: the rows of the source are cut into groups, and
// each has its own weights. That is one call with a pointer group for each expert that has rows.
#include <algorithm>
#include <numeric>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/skip_reasons.hpp"
#include "bench/driver/case/validate.hpp"

namespace gemm8::driver::benchdnn {
namespace {

// The first dimension of the weights counts the experts. Returns false unless it is outermost.
bool keep_one_expert(Settings& settings) {
  for (Parameters* parameters : {&settings.scales, &settings.zero_points}) {
    std::optional<Parameter>& parameter = (*parameters)[kWeights];
    if (parameter && !parameter->mask.from_last) parameter->mask.bits >>= 1;
  }
  std::string& letters = settings.tags[kWeights].letters;
  if (letters.empty() || letters == "abx") return true;
  if (letters != "abc" && letters != "acb") return false;
  letters = letters == "abc" ? "ab" : "ba";
  return true;
}

}  // namespace

Case make_grouped_case(const Grouping& grouping, Settings settings, Problem problem) {
  std::vector<int64_t> rows = grouping.sizes;
  std::erase(rows, 0);
  const bool has_strides = std::ranges::any_of(
      settings.strides, [](const std::vector<int64_t>& strides) { return !strides.empty(); });
  const bool has_experts = grouping.cuts_rows && !rows.empty() && problem.source.size() == 2 &&
                           problem.weights.size() == 3;
  if (has_experts && (problem.weights[0] != std::ssize(grouping.sizes) ||
                      problem.source[0] != std::accumulate(rows.begin(), rows.end(), int64_t{0}))) {
    throw Mistake("the sizes of --grouped must add up to M, with one for each matrix of weights");
  }
  settings.grouping.reset();
  problem.destination.clear();
  problem.source.erase(problem.source.begin(), problem.source.end() - 2);
  problem.weights.erase(problem.weights.begin(), problem.weights.end() - 2);

  if (!has_experts || has_strides || !keep_one_expert(settings)) {
    problem.weights[0] = problem.source[1];
    Case c = make_case({.types = settings.types}, problem);
    if (c.skip.empty()) c.skip = skip_reason::kGrouped;
    return c;
  }
  problem.source[0] = rows[0];
  Case c = make_case(settings, problem);
  c.pointers = 1;
  for (size_t i = 1; i < rows.size(); ++i) c.more_groups.push_back({1, rows[i], c.n, c.k});
  validate(c);
  return c;
}

}  // namespace gemm8::driver::benchdnn
