// The host's graph, in a form that is easy to walk. It is valid for one call from the host.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tensor.hpp"

struct OrtGraph;
struct OrtNode;
struct OrtValueInfo;

namespace gemm8::ort {

struct Node;
using Nodes = std::unordered_set<const Node*>;

struct Value {
  int id = 0;  // its place in the graph's list
  const OrtValueInfo* handle = nullptr;
  gemm8_type type = 0;         // 0 if gemm8 has no such type
  gemm8_type nibble_type = 0;  // for 4-bit integers: the type that holds one when unpacked
  std::optional<Shape> shape;  // -1 where a size is not known
  bool is_constant = false;
  bool is_graph_output = false;
  const Node* producer = nullptr;
  std::vector<const Node*> consumers;  // one entry for each use

  // The host's own data, for a constant.
  Tensor constant() const;
  // Whether it is known to have one element, and too few axes to add any to another tensor.
  bool is_scalar() const { return shape == Shape{} || shape == Shape{1}; }
  // Whether nothing but these reads it.
  bool stays_within(const Nodes& nodes) const;
  // The node that reads it, if nothing else does.
  const Node* sole_consumer() const {
    return consumers.size() == 1 && !is_graph_output ? consumers[0] : nullptr;
  }
};

struct Node {
  const OrtNode* handle = nullptr;
  std::string op;                     // with its domain, as in "com.microsoft.QGemm"
  std::vector<const Value*> inputs;   // null where one is left out; then those that subgraphs read
  std::vector<const Value*> outputs;  // null where one is left out

  const Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }

  // Attributes.
  int64_t integer(const char* name, int64_t otherwise) const;
  float real(const char* name, float otherwise) const;
  std::string text(const char* name, const char* otherwise) const;
  Shape integers(const char* name, const Shape& otherwise) const;
};

// The value of a scalar constant that is a float.
std::optional<float> float_constant(const Value* value);

class Graph {
 public:
  explicit Graph(const OrtGraph* graph);
  Graph(const Graph&) = delete;

  // In the order of the host's ids, which is the same in a graph and in any part of it.
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::deque<Value>& values() const { return values_; }
  const Value& value(const std::string& name) const { return *by_name_.at(name); }

 private:
  Value* add_value(const OrtValueInfo* handle);

  std::deque<Node> nodes_;
  std::deque<Value> values_;
  std::unordered_map<std::string, Value*> by_name_;
};

}  // namespace gemm8::ort
