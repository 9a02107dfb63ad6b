// What one problem of benchdnn computes under one choice of options, as a Case.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/skip_reasons.hpp"
#include "bench/driver/case/validate.hpp"

namespace gemm8::driver::benchdnn {
namespace {

using Sizes = std::vector<int64_t>;

// The dimensions from outermost to innermost; fewer or more than `rank` if the tag does not fit.
std::vector<size_t> order_of(const Tag& tag, size_t rank) {
  const std::string_view letters = tag.letters.empty() ? std::string_view("x") : tag.letters;
  const bool fits_any_rank = letters.find('x') != std::string_view::npos;
  std::vector<size_t> order;
  for (const char letter : letters) {
    if (letter == 'x') {
      for (size_t d = letters.size() - 1; d < rank; ++d) order.push_back(d);
    } else if (const auto d = static_cast<size_t>(letter - 'a'); d < rank || !fits_any_rank) {
      order.push_back(d);
    }
  }
  return order;
}

class Translator {
 public:
  Translator(const Settings& settings, const Problem& problem) : settings_(settings) {
    dims_[kSource] = problem.source;
    dims_[kWeights] = problem.weights;
    dims_[kDestination] = problem.destination;
    c_.name = problem.name;
  }

  Case translate() {
    set_types();
    if (settings_.skip != nullptr) skip(settings_.skip);
    set_sizes();
    if (settings_.is_sparse) skip(skip_reason::kSparse);
    if (settings_.has_dropout || settings_.rounds_at_random) skip(skip_reason::kRandom);
    const Parameters& scales = settings_.scales;
    const Parameters& zero_points = settings_.zero_points;
    set_k_group();
    c_.a_scale = parameter(scales, kSource);
    c_.b_scale = parameter(scales, kWeights);
    c_.a_zero_point = parameter(zero_points, kSource);
    c_.b_zero_point = parameter(zero_points, kWeights);
    set_matrices();
    if (has_k_groups(c_)) complete_groups();
    if (settings_.bias)
      c_.bias = operand(*settings_.bias, masked(settings_.bias_mask, kDestination));
    if (const auto& scale = settings_.output_scale) {
      const Operand factor = parameter({std::nullopt, std::nullopt, scale}, kDestination);
      if (factor) c_.post_ops.push_back({.op = GEMM8_OP_SCALE_SHIFT, .operand = factor});
    }
    for (const Step& step : settings_.steps) add_step(step);
    add_output_step();
    if (c_.skip.empty()) apply_alpha_and_beta(settings_.alpha, settings_.beta, c_);
    if (c_.post_ops.size() > GEMM8_MAX_POST_OPS) skip(skip_reason::kLongChain);
    if (std::max({c_.m, c_.n, c_.k}) > GEMM8_MAX_DIMENSION) skip(skip_reason::kLongDimension);
    if (operand_bytes(c_) > static_cast<double>(kMaxCaseBytes)) skip(skip_reason::kWideStrides);
    validate(c_);
    return std::move(c_);
  }

 private:
  size_t rank() const { return dims_[kSource].size(); }

  void skip(const char* reason) {
    if (c_.skip.empty()) c_.skip = reason;
  }

  // A mistake in a case that could not run anyway does not stop the file.
  void reject(const std::string& cause) const {
    if (c_.skip.empty()) throw Mistake(cause);
  }

  void skip_for(const DataType& type) {
    if (type.type != 0) return;
    skip(type.is_integer ? skip_reason::kNarrowIntegers : skip_reason::kOtherType);
  }

  void set_types() {
    const auto& [a, b, c] = settings_.types;
    if (layout::is_byte(a.type) && layout::is_byte(b.holder()) && c.type != 0) {
      c_.a.type = a.type;
      c_.b.type = b.holder();
      if (b.bits != 0) c_.b_format.bits = b.bits;
      c_.c.type = c.type;
      return;
    }
    const bool is_float = !a.is_integer || !b.is_integer;
    c_.foreign_type = std::string(a.name) + b.name + (is_float ? "f32o" : "s32o") + c.name;
    if (a.is_integer) skip_for(a);
    if (b.is_integer && b.holder() == 0) skip_for(b);
    skip(is_float ? skip_reason::kFloatGemm : skip_reason::kOtherType);
  }

  void set_sizes() {
    Sizes& source = dims_[kSource];
    Sizes& weights = dims_[kWeights];
    const auto text = [&] { return integers_text(source) + ':' + integers_text(weights); };
    if (weights.size() != rank()) {
      throw Mistake("the two tensors of " + text() + " differ in their number of dimensions");
    }
    c_.m = source[rank() - 2];
    c_.k = source.back();
    c_.n = weights.back();
    if (weights[rank() - 2] != c_.k) throw Mistake("the two tensors of " + text() + " differ in K");
    // brgemm sums its batch of products, which makes one longer sum.
    c_.k = source.back() = weights[rank() - 2] = layout::capped_product(c_.k, settings_.batch_size);
    for (size_t d = 0; d + 2 < rank(); ++d) {
      if (source[d] != weights[d] && source[d] != 1 && weights[d] != 1) {
        throw Mistake("the batch sizes of " + text() + " must be equal, or 1");
      }
      c_.batch_dims.push_back(source[d] == 1 ? weights[d] : source[d]);
    }
    Sizes result = c_.batch_dims;
    result.insert(result.end(), {c_.m, c_.n});
    if (!dims_[kDestination].empty() && dims_[kDestination] != result) {
      throw Mistake("the third tensor of " + text() + " must be " + integers_text(result));
    }
    dims_[kDestination] = result;
  }

  // The K values that share a scale or a zero point of the source or the weights; 0 if all do.
  int64_t k_group_of(const std::optional<Parameter>& given, Tensor tensor) const {
    const size_t axis = tensor == kWeights ? 0 : 1;
    if (!given || tensor == kDestination || !given->mask.has(rank() - 2 + axis, rank())) return 0;
    return given->groups[axis] < c_.k ? given->groups[axis] : 0;
  }

  // gemm8's weights have one size of group, for both their scales and their zero points. Without
  // such groups, one that spans K is what keeps them under 8 bits, or takes their zero points where
  // A has groups.
  void set_k_group() {
    const auto size_for = [&](Tensor tensor, int64_t bits) {
      const int64_t size = std::gcd(k_group_of(settings_.scales[tensor], tensor),
                                    k_group_of(settings_.zero_points[tensor], tensor));
      if (size % layout::least_group(bits) != 0) skip(skip_reason::kOddGroups);
      return size;
    };
    WeightFormat& format = c_.b_format;
    const bool a_has_groups = size_for(kSource, 8) > 0;
    format.k_group = size_for(kWeights, format.bits);
    if (!format && (format.bits < 8 || (a_has_groups && settings_.zero_points[kWeights]))) {
      format.k_group = std::clamp<int64_t>(c_.k, 1, GEMM8_MAX_DIMENSION);
    }
    if (!c_.skip.empty()) format.k_group = 0;
  }

  void complete_groups() {
    const auto limit = [&](const Operand& zero_point, double least, double most) {
      const double value = zero_point.value.value_or(0);
      if (value < least || value > most) skip(skip_reason::kFarZeroPoint);
    };
    limit(c_.a_zero_point, -kMaxZeroPointWithGroups, kMaxZeroPointWithGroups);
    if (!c_.b_format) return;
    const int least = layout::codes_of(c_.b.type, c_.b_format.bits).least;
    limit(c_.b_zero_point, least, least + UINT8_MAX);
    if (!c_.b_scale) c_.b_scale = {.form = GEMM8_SCALAR, .type = GEMM8_F32, .value = 1};
    if (layout::is_integer(c_.b_scale.type)) skip(skip_reason::kInvalid);
    if (c_.b_format.bits < 8) c_.b_format.code_layout = GEMM8_CODES_DENSE;
    c_.weights = Weights::packed;
  }

  Sizes strides_of(const Sizes& dims, const Tag& tag, const Sizes& given) {
    if (given.size() == rank()) return given;
    if (!given.empty()) {
      reject("the strides " + integers_text(given) + " do not fit the sizes " +
             integers_text(dims));
    }
    if (tag.is_blocked) skip(skip_reason::kBlockedLayout);
    std::vector<size_t> order = order_of(tag, rank());
    if (order.size() != rank()) {
      reject("the tag " + tag.letters + " does not fit the sizes " + integers_text(dims));
      order = order_of({}, rank());
    }
    Sizes strides(rank());
    int64_t step = 1;
    for (size_t i = rank(); i-- > 0;) {
      strides[order[i]] = step;
      step = layout::capped_product(step, std::max<int64_t>(dims[order[i]], 1));
    }
    return strides;
  }

  // Sets the strides of `matrix`. Those that are never used become what a record can say.
  void place(Matrix& matrix, const Sizes& dims, Sizes strides) {
    const Shape shape{dims[rank() - 2], dims.back()};
    matrix.row_stride = strides[rank() - 2];
    matrix.col_stride = strides.back();
    if (!layout::is_row_major(matrix, shape) && !layout::is_column_major(matrix, shape)) {
      if (shape.columns <= 1) matrix.col_stride = 1;
      if (shape.rows <= 1) {
        matrix.row_stride = matrix.col_stride == 1 ? std::max<int64_t>(shape.columns, 1) : 1;
      }
    }
    strides.resize(rank() - 2);
    matrix.batch_strides = layout::canonical_batch(dims, std::move(strides));
    const bool is_output = &matrix == &c_.c;
    if (layout::overlaps(matrix, shape, is_output ? c_.batch_dims : Sizes{})) {
      skip(skip_reason::kOverlap);
    }
  }

  void set_matrices() {
    const PerTensor<Matrix*> matrices{&c_.a, &c_.b, &c_.c};
    for (const Tensor tensor : {kSource, kWeights, kDestination}) {
      const Tag& tag = settings_.tags[tensor];
      const Sizes& given = settings_.strides[tensor];
      if (!given.empty() && !tag.letters.empty()) reject("a tensor has both a tag and strides");
      place(*matrices[tensor], dims_[tensor], strides_of(dims_[tensor], tag, given));
      const bool is_packed = tensor == kWeights && tag.letters.empty() && given.empty();
      if (Matrix& matrix = *matrices[tensor]; rank() == 2 && !is_packed && matrix.col_stride == 1) {
        matrix.row_stride = std::max(matrix.row_stride, settings_.leading[tensor]);
      }
      // "any" leaves the layout to the library, which is what packing does.
      if (is_packed) c_.weights = Weights::packed;
    }
  }

  // Values that vary along some dimensions of a tensor.
  struct Broadcast {
    Sizes dims;  // 1 along the others
    bool has_rows = false, has_columns = false;
  };

  Broadcast masked(Mask mask, Tensor tensor) const {
    Broadcast values{dims_[tensor], mask.has(rank() - 2, rank()), mask.has(rank() - 1, rank())};
    for (size_t d = 0; d < rank(); ++d) {
      if (!mask.has(d, rank())) values.dims[d] = 1;
    }
    return values;
  }

  Operand operand(const DataType& type, const Broadcast& values, const Tag& tag = {},
                  const Sizes& given = {}) {
    skip_for(type);
    if (type.type == 0) return {};
    Matrix matrix;
    place(matrix, values.dims, strides_of(values.dims, tag, given));
    Operand result{.type = type.type, .batch_strides = matrix.batch_strides};
    if (values.has_rows && values.has_columns) {
      result.form = GEMM8_MATRIX;
      result.row_stride = matrix.row_stride;
      result.col_stride = matrix.col_stride;
    } else if (values.has_rows || values.has_columns) {
      result.form = values.has_rows ? GEMM8_PER_ROW : GEMM8_PER_COLUMN;
      const bool has_gaps =
          values.has_rows ? c_.m > 1 && matrix.row_stride != 1 : c_.n > 1 && matrix.col_stride != 1;
      if (has_gaps) skip(skip_reason::kStridedVector);
    } else {
      result.form = GEMM8_SCALAR;
    }
    return result;
  }

  // A matrix with a value for each group, even where benchdnn would share one between lines.
  Operand group_operand(const DataType& type, const Broadcast& values, Tensor tensor,
                        int64_t k_group) {
    skip_for(type);
    if (type.type == 0) return {};
    const KGroups groups = tensor == kWeights ? KGroups{c_.b_format.k_group, KAxis::rows}
                                              : KGroups{k_group, KAxis::columns};
    Operand result = layout::group_matrix(type.type, groups, c_);
    result.batch_strides =
        layout::dense_batch(std::span(values.dims).first(rank() - 2), layout::matrix_of(result),
                            layout::shape_of(result, c_));
    return result;
  }

  Operand parameter(const Parameters& parameters, Tensor tensor) {
    const std::optional<Parameter>& given = parameters[tensor];
    if (!given) return {};
    Broadcast values = masked(given->mask, tensor);
    const int64_t k_group = k_group_of(given, tensor);
    if (k_group > 0 && !c_.skip.empty()) return {};
    for (const size_t axis : {0, 1}) {
      int64_t& size = values.dims[rank() - 2 + axis];
      const bool is_k = tensor == (axis == 0 ? kWeights : kSource);
      if (is_k ? k_group > 0 : given->groups[axis] == 1) continue;
      if (size > given->groups[axis]) {
        skip(skip_reason::kBlockScales);
        return {};
      }
      size = 1;  // one group spans the dimension
      (axis == 0 ? values.has_rows : values.has_columns) = false;
    }
    if (given->is_found) skip(skip_reason::kBlockScales);
    DataType type = given->type;
    if (&parameters == &settings_.zero_points) type.type = type.holder();
    Operand result =
        k_group > 0 ? group_operand(type, values, tensor, k_group) : operand(type, values);
    if (!result) return result;
    result.value = given->value;
    if (result.value && !layout::holds(result.type, *result.value)) {
      result.type = &parameters == &settings_.zero_points ? GEMM8_S32 : GEMM8_F32;
    }
    return result;
  }

  void add_step(const Step& step) {
    if (step.op == 0) return skip(skip_reason::kOtherPostOp);
    PostOp post_op{step.op, step.alpha, step.beta};
    if (step.op == GEMM8_OP_CLIP && !(step.alpha <= step.beta)) skip(skip_reason::kInvalid);
    if (step.type && step.op == GEMM8_OP_SUM) {
      skip_for(*step.type);
      post_op.operand.type = step.type->type;
      if (layout::bytes_of(step.type->type) != layout::bytes_of(c_.c.type)) {
        skip(skip_reason::kInvalid);
      }
    } else if (step.type) {
      post_op.operand =
          operand(*step.type, masked(step.mask, kDestination), step.tag, step.strides);
    }
    c_.post_ops.push_back(std::move(post_op));
  }

  // benchdnn rounds x * (1 / scale) + zero point, so these are not gemm8's c_scale and c_zp.
  void add_output_step() {
    PostOp step{.op = GEMM8_OP_SCALE_SHIFT,
                .operand = parameter(settings_.scales, kDestination),
                .operand2 = parameter(settings_.zero_points, kDestination)};
    if (step.operand.value) {
      step.operand.type = GEMM8_F32;
      step.operand.value = *step.operand.value == 0 ? HUGE_VAL : 1 / *step.operand.value;
    }
    if (step.operand || step.operand2) c_.post_ops.push_back(std::move(step));
  }

  const Settings& settings_;
  PerTensor<Sizes> dims_;
  Case c_;
};

}  // namespace

Case make_case(const Settings& settings, const Problem& problem) {
  if (problem.layer) return make_layer_case(*problem.layer, settings, problem);
  if (settings.grouping) return make_grouped_case(*settings.grouping, settings, problem);
  return Translator(settings, problem).translate();
}

}  // namespace gemm8::driver::benchdnn
