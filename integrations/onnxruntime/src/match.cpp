#include "match.hpp"

#include <algorithm>

namespace gemm8::ort {

std::vector<Match> find_matches(const Graph& graph, const Settings& settings) {
  std::vector<Match> matches;
  Nodes taken;
  const auto is_possible = [&](const Match& match) {
    return match.layer.steps.size() <= GEMM8_MAX_POST_OPS &&
           std::ranges::none_of(match.nodes, [&](const Node* node) { return taken.count(node); });
  };
  for (const Node& node : graph.nodes()) {
    std::optional<Match> match = match_head(node, settings);
    if (!match || !is_possible(*match)) continue;
    for (Match longer = *match; match_next(longer) && is_possible(longer);) match = longer;
    match->layer.output = match->end->id;
    match->layer.output_type = match->end->type;
    taken.insert(match->nodes.begin(), match->nodes.end());
    matches.push_back(std::move(*match));
  }
  return matches;
}

const Node* dynamic_quantizer(const Match& match) {
  const Node* node = match.input->producer;
  const Layer& layer = match.layer;
  const bool is_whole = node && node->op == "DynamicQuantizeLinear" &&
                        layer.input_scale.value == node->outputs[1]->id &&
                        layer.input_zero_point.value == node->outputs[2]->id;
  return is_whole ? node : nullptr;
}

}  // namespace gemm8::ort
