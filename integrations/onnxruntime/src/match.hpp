// Finds layers in a graph. A match begins at a product or a convolution (head.cpp), and grows over
// the nodes that follow for as long as an epilogue can do their work (tail.cpp).
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph.hpp"
#include "layer.hpp"
#include "settings.hpp"

namespace gemm8::ort {

struct Match {
  Layer layer;
  std::function<Packed()> pack;  // it reads the graph
  const Node* head = nullptr;
  std::vector<const Node*> nodes;  // all that the layer replaces
  const Value* input = nullptr;
  const Value* end = nullptr;  // the one value of those nodes that others read
};

// No two share a node. A part of the graph that is made of whole matches gives the same again.
std::vector<Match> find_matches(const Graph& graph, const Settings& settings);

std::optional<Match> match_head(const Node& node, const Settings& settings);
// Grows the match by one operation. After a failure the match is of no use.
bool match_next(Match& match);

// The DynamicQuantizeLinear that makes the match's input, with its scale and zero point; or null.
const Node* dynamic_quantizer(const Match& match);

}  // namespace gemm8::ort
