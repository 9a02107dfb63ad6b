#include "profit.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

namespace gemm8::ort {
namespace {

// With fewer columns, blocked weights do not repay the time that gemm8 takes to quantize the input.
constexpr int64_t kLeastBlockedColumns = 32;

// Convolutions must repay the change of layout at the edges of their group. The unit of these
// estimates is the time to move one element, and a gain is what one multiplication saves.
constexpr double kDenseGain = 0.001;
constexpr double kFewChannelsGain = 0.02;
constexpr double kDepthwiseGain = 0.1;
constexpr int64_t kFewChannels = 4;

double gain_per_output(const Layer& layer) {
  const Convolution& filter = layer.window->geometry;
  const int64_t channels = layer.k / filter.groups;
  const int64_t taps =
      std::max<int64_t>(filter.kernel_depth, 1) * filter.kernel_height * filter.kernel_width;
  const double gain = channels == 1              ? kDepthwiseGain
                      : channels <= kFewChannels ? kFewChannelsGain
                                                 : kDenseGain;
  const int64_t pooled =
      layer.pooling ? layer.pooling->geometry.stride_height * layer.pooling->geometry.stride_width
                    : 1;
  return gain * static_cast<double>(channels * taps * pooled);
}

// The host's ConvInteger is slower than gemm8 with both changes of layout, whatever its shape.
bool must_repay_moves(const Match& match) {
  return match.layer.window && match.head->op != "ConvInteger";
}

bool is_sized(const Value& image) {
  return image.shape && image.shape->size() > 2 &&
         std::all_of(image.shape->begin() + 2, image.shape->end(), [](auto n) { return n > 0; });
}

bool convolutions_pay(const Graph& graph, const Group& group) {
  Nodes nodes;
  bool all_sized = true;
  for (const Match& match : group) {
    if (!must_repay_moves(match)) continue;
    nodes.insert(match.nodes.begin(), match.nodes.end());
    all_sized = all_sized && is_sized(*match.input) && is_sized(*match.end);
  }
  // Where sizes are not known, all images count as equally large.
  const auto pixels = [&](const Value& image) -> double {
    return all_sized ? element_count({image.shape->begin() + 2, image.shape->end()}) : 1;
  };
  double gain = 0;
  std::unordered_map<int, double> moves;
  for (const Match& match : group) {
    if (!must_repay_moves(match)) continue;
    const Layer& layer = match.layer;
    const double outputs = pixels(*match.end) * layer.n;
    gain += outputs * gain_per_output(layer);
    if (!match.end->stays_within(nodes)) moves[layer.output] = outputs;
    for (const int id : layer.reads()) {
      const Value& value = graph.values()[id];
      if (nodes.contains(value.producer) || value.is_scalar()) continue;
      moves[id] = &value == match.input ? pixels(value) * layer.k : outputs;
    }
  }
  for (const auto& [id, elements] : moves) gain -= elements;
  return gain >= 0;
}

}  // namespace

std::vector<Match> profitable_matches(const Graph& graph, const Group& group) {
  const bool with_convolutions = convolutions_pay(graph, group);
  std::vector<Match> matches;
  std::ranges::copy_if(group, std::back_inserter(matches), [&](const Match& match) {
    if (must_repay_moves(match)) return with_convolutions;
    const bool is_blocked = is_float(match.input->type) && !match.layer.is_dynamic;
    return !is_blocked || match.layer.n >= kLeastBlockedColumns;
  });
  return matches;
}

}  // namespace gemm8::ort
