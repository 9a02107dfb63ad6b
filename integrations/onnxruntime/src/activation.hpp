// Recognizes activations: those that are one node, and those that are spelled out in several.
#pragma once

#include <optional>
#include <vector>

#include "graph.hpp"
#include "layer.hpp"

namespace gemm8::ort {

// The post-op that does what `op` does, with the node's attributes.
std::optional<Step> activation_step(const std::string& op, const Node& node);

struct Formula {
  Step step;
  std::vector<const Node*> nodes;  // the last gives the result
};

// Several nodes that read only `x`, constants and each other, and that amount to one post-op.
std::optional<Formula> find_formula(const Value& x);

}  // namespace gemm8::ort
