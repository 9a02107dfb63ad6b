// The options of benchdnn's matmul, brgemm, ip and conv drivers, and their problems.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "bench/driver/case/case.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver::benchdnn {

constexpr size_t kMaxRank = GEMM8_MAX_BATCH_RANK + 2;

enum Tensor : uint8_t { kSource, kWeights, kDestination };
template <class T>
using PerTensor = std::array<T, 3>;

struct DataType {
  const char* name = "f32";
  gemm8_type type = GEMM8_F32;  // 0 where gemm8 has none
  bool is_integer = false;
  int bits = 0;  // below 8, of the integers that gemm8 takes as weights

  // What holds the values of weights or of their zero points; 0 where gemm8 has none.
  gemm8_type holder() const {
    if (bits == 0) return type;
    return name[0] == 'u' ? GEMM8_U8 : GEMM8_S8;
  }
};

// The order of the dimensions in memory, outermost first.
struct Tag {
  std::string letters;  // empty for "any"; x stands for all others
  bool is_blocked = false;
};

// Which dimensions of a tensor some values vary along.
struct Mask {
  uint32_t bits = 0;
  bool from_last = false;  // bit 0 is the last dimension, not the first

  bool has(size_t dimension, size_t rank) const {
    return (bits >> (from_last ? rank - 1 - dimension : dimension) & 1) != 0;
  }
};

// The scales or the zero points of one tensor.
struct Parameter {
  Mask mask;
  DataType type;
  std::optional<double> value;
  std::array<int64_t, 2> groups{1, 1};  // along the last two dimensions
  bool is_found = false;                // worked out by the library, for blocks of the result
};
using Parameters = PerTensor<std::optional<Parameter>>;

struct Step {
  gemm8_op op = 0;  // 0 where gemm8 has none
  float alpha = 0, beta = 0;
  std::optional<DataType> type;  // of the operand, or of the old result in a sum
  Mask mask;
  Tag tag;
  std::vector<int64_t> strides;
};

// How --grouped cuts one dimension of the source.
struct Grouping {
  bool cuts_rows = false;
  std::vector<int64_t> sizes;  // empty if benchdnn is to make them up
};

enum class Direction : uint8_t { forward_with_bias, forward, backward };

// One element from the list of every option.
struct Settings {
  PerTensor<DataType> types;
  PerTensor<Tag> tags;
  PerTensor<std::vector<int64_t>> strides;
  Parameters scales, zero_points;
  std::optional<Parameter> output_scale;  // of earlier releases: after the bias, before the steps
  std::vector<Step> steps;
  std::optional<DataType> bias;
  Mask bias_mask{2};
  std::optional<Grouping> grouping;
  bool is_sparse = false, has_dropout = false, rounds_at_random = false;

  // Of ip and conv.
  Direction direction = Direction::forward_with_bias;
  int64_t minibatch = 0;  // 0: the problem's own
  bool is_transposed = false;
  // Of brgemm, which sums `batch_size` products.
  int64_t batch_size = 1;
  float alpha = 1, beta = 0;
  PerTensor<int64_t> leading{};

  const char* skip = nullptr;  // a reason that is known already
};

// One spatial dimension. The kernel is 0 in an inner product.
struct Axis {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, pad = 0, dilation = 1;
};
enum AxisName : uint8_t { kDepth, kHeight, kWidth };

// A problem such as mb1ic3ih224oc64kh7sh2ph3.
struct Layer {
  int64_t batch = 2, groups = 1, in_channels = 0, out_channels = 0;
  std::array<Axis, 3> axes;
  int spatial_rank = 0;
};

struct Problem {
  std::string text;
  std::vector<int64_t> source, weights;
  std::vector<int64_t> destination;  // empty unless it is written out
  std::string name;
  std::optional<Layer> layer;  // in place of the tensors
  bool is_mnk = false;  // written as MxNxK, which is not benchdnn's and so has no f32 default
};

// Whether the token starts as "2x3:3x4" or "mb2ic3" does. No element of an option's list looks like
// that.
bool looks_like_problem(std::string_view token);
// Also true of "2x3:3x4:2x4" and "2x4x3", which a list of strides may hold.
bool may_be_problem(std::string_view token);
Problem parse_problem(std::string_view token);

// The options in force.
class Options {
 public:
  Options();

  // Any option but --batch. Throws a Mistake, which may suggest one of the `other_names`.
  // Returns a warning if the option asks for something that will not happen.
  std::string set(std::string_view token, const Words& other_names);
  // Whether the option is one that needs "=VALUE".
  static bool needs_value(std::string_view token);

  // Those of --dt, or else u8, s8 and f32.
  std::vector<PerTensor<DataType>> types() const;
  // How many of the first cases --start skips.
  int64_t start() const { return start_; }

  // The size of the cross product, before --match.
  double count() const;
  // Visits the elements of the cross product that --match lets through, in benchdnn's order.
  void expand(const Problem& problem, const std::function<void(const Settings&)>& visit) const;

 private:
  // One element of an option's list.
  struct Choice {
    std::string text;
    std::function<void(Settings&)> apply;
  };
  using List = std::shared_ptr<const std::vector<Choice>>;

  void set_list(size_t index, std::string_view values);

  std::vector<List> lists_;
  std::function<bool(const std::string&)> matches_;
  int64_t start_ = 0;
  std::string driver_;
};

// The values of the options. Each takes lower-case text, empty for the default, and throws a
// Mistake.
DataType parse_data_type(std::string_view text);
PerTensor<DataType> parse_data_types(std::string_view text);
Tag parse_tag(std::string_view text);
PerTensor<std::vector<int64_t>> parse_tensor_strides(std::string_view text);
std::optional<Parameter> parse_output_scale(std::string_view text);
Parameters parse_scales(std::string_view text);
Parameters parse_zero_points(std::string_view text);
std::vector<Step> parse_steps(std::string_view text);
std::optional<Grouping> parse_grouping(std::string_view text);
uint32_t parse_mask_bits(std::string_view text);
std::function<bool(const std::string&)> parse_pattern(std::string_view text);

// What benchdnn would compute, as a valid case or a skipped one. Throws a Mistake.
Case make_case(const Settings& settings, const Problem& problem);
Case make_layer_case(const Layer& layer, const Settings& settings, const Problem& problem);
// The same under --grouped.
Case make_grouped_case(const Grouping& grouping, Settings settings, Problem problem);

}  // namespace gemm8::driver::benchdnn
