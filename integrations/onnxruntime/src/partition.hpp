// Decides which matches to take, and which of them run together as one fused node.
#pragma once

#include <vector>

#include "match.hpp"

namespace gemm8::ort {

// Matches that can run one after another, in this order, with no other node in between.
using Group = std::vector<Match>;

// The groups, in an order in which they can run.
std::vector<Group> form_groups(const Graph& graph, const std::vector<Match>& matches);

// The nodes of each fused node.
std::vector<std::vector<const Node*>> choose_nodes(const Graph& graph, const Settings& settings);

}  // namespace gemm8::ort
