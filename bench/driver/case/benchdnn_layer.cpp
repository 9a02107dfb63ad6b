// What a problem of benchdnn's conv and ip drivers computes. Both are products whose rows are the
// output's pixels, so their options are put as matmul's, and the geometry is added afterwards.
#include <algorithm>
#include <utility>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/skip_reasons.hpp"
#include "bench/driver/case/validate.hpp"

namespace gemm8::driver::benchdnn {
namespace {

using layout::capped_product;

// Whether the channels, which are dimension `channel`, are the innermost.
bool is_channels_last(const Tag& tag, char channel) {
  return tag.letters.empty() || (tag.letters.front() == 'a' && tag.letters.back() == channel);
}

// The padding after the last element follows from the output's size. Where the windows stop short
// of the input's end by a stride or more, gemm8 would make more outputs.
std::optional<int64_t> pad_after(const Axis& axis) {
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t pad = (axis.output - 1) * axis.stride + reach - axis.input - axis.pad;
  if (axis.pad < 0 || pad <= -axis.stride || std::max(pad, axis.pad) > GEMM8_MAX_DIMENSION) {
    return std::nullopt;
  }
  return std::max<int64_t>(pad, 0);
}

class LayerTranslator {
 public:
  LayerTranslator(Settings settings, const Problem& problem, const Layer& layer)
      : settings_(std::move(settings)), layer_(layer), product_{.name = problem.name} {
    if (settings_.minibatch > 0) layer_.batch = settings_.minibatch;
  }

  Case translate() {
    const bool is_convolution = layer_.axes[kWidth].kernel > 0;
    int64_t m = layer_.batch;
    int64_t k = layer_.in_channels / layer_.groups;
    for (const Axis& axis : layer_.axes) {
      m = capped_product(m, is_convolution ? axis.output : 1);
      k = capped_product(k, is_convolution ? axis.kernel : axis.input);
    }
    product_.source = {m, k};
    product_.weights = {k, layer_.out_channels};
    if (settings_.direction == Direction::backward) skip(skip_reason::kBackward);
    if (settings_.direction == Direction::forward_with_bias && !settings_.bias)
      settings_.bias = DataType{};
    settings_.grouping.reset();
    if (std::ranges::any_of(settings_.strides, [](auto& given) { return !given.empty(); })) {
      skip(skip_reason::kLayout);
    }
    settings_.strides = {};
    set_masks(is_convolution);
    if (is_convolution) return convolution();
    // The sums run over the whole input, in whatever order the two tensors share.
    const auto is_by_rows = [&](Tensor tensor) { return settings_.tags[tensor].letters[0] == 'a'; };
    for (const Tensor tensor : {kSource, kWeights, kDestination}) {
      std::string& letters = settings_.tags[tensor].letters;
      if (!letters.empty()) letters = is_by_rows(tensor) != (tensor == kWeights) ? "ab" : "ba";
    }
    return make_case(settings_, product_);
  }

 private:
  void skip(const char* reason) {
    if (settings_.skip == nullptr) settings_.skip = reason;
  }

  // Bit 1 of a mask is the channels. The bits around it make the rows only if all are set.
  void set_masks(bool is_convolution) {
    uint32_t rows = layer_.batch > 1 ? 1 : 0;
    for (int i = 0; is_convolution && i < layer_.spatial_rank; ++i) {
      if (layer_.axes[kWidth + 1 - layer_.spatial_rank + i].output > 1) rows |= 4U << i;
    }
    const auto flatten = [&](Mask& mask) {
      if (mask.from_last) return;
      const uint32_t set = mask.bits & rows;
      if (set != 0 && set != rows) skip(skip_reason::kBroadcast);
      mask.bits = (mask.bits & 2) | (set != 0 ? 1 : 0);
    };
    for (Step& step : settings_.steps) {
      flatten(step.mask);
      if (step.mask.bits == 3 && (!is_channels_last(step.tag, 'b') || !step.strides.empty())) {
        skip(skip_reason::kLayout);
      }
      step.tag = {};
      step.strides.clear();
    }
    // A product has nothing like these, so it gets a scalar in their place.
    if (auto& zero_point = settings_.zero_points[kSource]; is_convolution && zero_point) {
      const Mask mask = zero_point->mask;
      has_channel_zero_points_ = mask.bits == (mask.from_last ? 1 : 2);
      if (has_channel_zero_points_) zero_point->mask = {};
    }
    for (Parameters* parameters : {&settings_.scales, &settings_.zero_points}) {
      auto& [source, weights, destination] = *parameters;
      if (source && source->mask.bits != 0 && is_convolution) skip(skip_reason::kVaryingInput);
      // The output channels come first in these weights, and last in matmul's.
      if (weights && weights->mask.bits != 0 && !weights->mask.from_last) {
        if (weights->mask.bits > (is_convolution ? 3 : 1)) skip(skip_reason::kScalesAlongK);
        weights->mask = {1, true};
      }
      if (destination) flatten(destination->mask);
    }
    if (settings_.output_scale) flatten(settings_.output_scale->mask);
    settings_.bias_mask = {2};
  }

  std::optional<Convolution> geometry() {
    const auto& [depth, height, width] = layer_.axes;
    if (settings_.is_transposed) skip(skip_reason::kDeconvolution);
    const auto back = pad_after(depth);
    const auto bottom = pad_after(height);
    const auto right = pad_after(width);
    if (!back || !bottom || !right) skip(skip_reason::kNegativePadding);
    const int64_t planes = capped_product(layer_.batch, depth.input);
    const int64_t area = capped_product(height.input, width.input);
    if (std::max({capped_product(planes, area), area, depth.input, layer_.in_channels}) >
        GEMM8_MAX_DIMENSION) {
      skip(skip_reason::kLongDimension);
    }
    if (settings_.skip != nullptr || !back || !bottom || !right) return std::nullopt;
    Convolution conv{planes,        height.input,    width.input,    layer_.in_channels,
                     layer_.groups, height.kernel,   width.kernel,   height.stride,
                     width.stride,  height.dilation, width.dilation, height.pad,
                     width.pad,     *bottom,         *right};
    // Planes that do not mix are further images.
    if (depth.kernel == 1 && depth.output == depth.input && depth.pad + *back == 0) return conv;
    conv.batch = layer_.batch;
    conv.depth = depth.input;
    conv.kernel_depth = depth.kernel;
    conv.stride_depth = depth.stride;
    conv.dilation_depth = depth.dilation;
    conv.pad_front = depth.pad;
    conv.pad_back = *back;
    return conv;
  }

  Case convolution() {
    const PerTensor<Tag> tags = std::exchange(settings_.tags, {});
    for (const Tensor tensor : {kSource, kWeights, kDestination}) {
      const bool has_groups =
          tensor == kWeights && std::ssize(tags[tensor].letters) > layer_.spatial_rank + 2;
      if (tags[tensor].is_blocked) skip(skip_reason::kBlockedLayout);
      if (!is_channels_last(tags[tensor], has_groups ? 'c' : 'b')) skip(skip_reason::kLayout);
    }
    if (settings_.types[kWeights].bits != 0) skip(skip_reason::kNarrowIntegers);
    const std::optional<Convolution> conv = geometry();
    Case c = make_case(settings_, product_);
    if (!conv || !c.skip.empty()) return c;
    c.kind = Kind::conv;
    c.conv = *conv;
    c.a.row_stride = conv->in_channels;
    c.b.row_stride = 1;
    c.b.col_stride = c.k;
    if (!tags[kWeights].letters.empty()) c.weights = Weights::plain;
    if (has_channel_zero_points_) c.a_zero_point.form = GEMM8_PER_COLUMN;
    validate(c);
    return c;
  }

  Settings settings_;
  Layer layer_;
  Problem product_;
  bool has_channel_zero_points_ = false;
};

}  // namespace

Case make_layer_case(const Layer& layer, const Settings& settings, const Problem& problem) {
  return LayerTranslator(settings, problem, layer).translate();
}

}  // namespace gemm8::driver::benchdnn
