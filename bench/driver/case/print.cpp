// A Case as one line: the 12-field record, and a key for whatever differs from the defaults.
#include <algorithm>

#include "bench/driver/case/bare_post_ops.hpp"
#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/read.hpp"
#include "bench/driver/case/record_types.hpp"
#include "src/base/words.hpp"

namespace gemm8::driver {
namespace {

using detail::kFormWords;
using detail::kTypeWords;

std::string list(std::initializer_list<int64_t> values) {
  return integers_text({values.begin(), values.size()});
}

const char* form_word(gemm8_form form, gemm8_form vector) {
  return form == vector ? "vector" : kFormWords[form];
}

class Printer {
 public:
  explicit Printer(const Case& c) : c_(c) {}

  std::string line() {
    const std::string fields = record_fields();
    add_geometry();
    add_batch();
    add_format();
    if (!c_.b_format || c_.a_scale || c_.a_quantization != kBySpan) {
      add_quantization("a_quant", c_.a_quantization, GEMM8_PER_ROW);
    }
    add_quantization("b_quant", c_.b_quantization, GEMM8_PER_COLUMN);
    add_operands();
    add_chain();
    add_call();
    return fields + ':' + (keys_.empty() ? "none" : keys_);
  }

 private:
  void add(std::string_view key, std::string_view value = {}) {
    if (!keys_.empty()) keys_ += ',';
    keys_ += key;
    if (!value.empty()) keys_.append("=").append(value);
  }

  void add_if_set(std::string_view key, int64_t value) {
    if (value != 0) add(key, std::to_string(value));
  }

  std::string leading_dimension(const char* key, const Matrix& matrix, Shape shape) {
    if (layout::is_row_major(matrix, shape)) return std::to_string(matrix.row_stride);
    if (layout::is_column_major(matrix, shape)) return std::to_string(matrix.col_stride);
    add(key, list({matrix.row_stride, matrix.col_stride}));
    return "-";
  }

  std::string record_fields() {
    const bool has_b = c_.kind != Kind::eltwise;
    const bool by_columns = layout::is_column_major(c_.c, {c_.m, c_.n});
    std::string text = by_columns ? "c" : "r";
    text += layout::is_column_major(c_.a, shape_of_a(c_)) != by_columns ? " t" : " n";
    text += has_b && layout::is_column_major(c_.b, shape_of_b(c_)) != by_columns ? " t" : " n";
    text += c_.weights == Weights::plain ? " n n " : " n r ";
    for (const int64_t size : {c_.m, c_.n, c_.k}) text += std::to_string(size) + ' ';
    text += leading_dimension("a_strides", c_.a, shape_of_a(c_)) + ' ';
    text += has_b ? leading_dimension("b_strides", c_.b, shape_of_b(c_)) + ' ' : "0 ";
    text += leading_dimension("c_strides", c_.c, {c_.m, c_.n}) + ' ';
    return text + record_type_name(c_);
  }

  void add_geometry() {
    if (c_.kind != Kind::conv) return;
    const Convolution& conv = c_.conv;
    using Values = std::vector<int64_t>;
    // The values for each side, of which the first is along the depth.
    const auto sides = [&](std::initializer_list<std::array<int64_t, 3>> given) {
      Values values;
      for (const auto& side : given) {
        values.insert(values.end(), side.begin() + (conv.has_depth() ? 0 : 1), side.end());
      }
      return values;
    };
    const auto add_unless_all = [&](int64_t usual, const char* key, const Values& values) {
      if (std::ranges::count(values, usual) < std::ssize(values)) add(key, integers_text(values));
    };
    add("conv", std::to_string(conv.batch) + 'x' +
                    integers_text(sides({{conv.depth, conv.height, conv.width}})) + 'x' +
                    std::to_string(conv.in_channels));
    add("kernel",
        integers_text(sides({{conv.kernel_depth, conv.kernel_height, conv.kernel_width}})));
    add_unless_all(1, "stride",
                   sides({{conv.stride_depth, conv.stride_height, conv.stride_width}}));
    add_unless_all(1, "dilation",
                   sides({{conv.dilation_depth, conv.dilation_height, conv.dilation_width}}));
    add_unless_all(0, "pad",
                   sides({{conv.pad_front, conv.pad_top, conv.pad_left},
                          {conv.pad_back, conv.pad_bottom, conv.pad_right}}));
    if (conv.padding != GEMM8_PAD_GIVEN) add("pad", detail::kPaddingWords[conv.padding]);
    add_unless_all(1, "groups", {conv.groups});
  }

  void add_batch() {
    const auto add_strides = [&](const char* key, const Matrix& matrix, Shape shape) {
      if (matrix.batch_strides == layout::dense_batch(c_.batch_dims, matrix, shape)) return;
      add(key, matrix.batch_strides.empty() ? "0" : integers_text(matrix.batch_strides));
    };
    if (!c_.batch_dims.empty()) {
      add("batch", integers_text(c_.batch_dims));
      add_strides("a_batch", c_.a, shape_of_a(c_));
      add_strides("b_batch", c_.b, shape_of_b(c_));
      add_strides("c_batch", c_.c, {c_.m, c_.n});
    }
    add_if_set("pointers", c_.pointers);
    if (c_.shared_b) add("shared_b");
    std::string groups;
    for (const Group& group : c_.more_groups) {
      if (!groups.empty()) groups += '/';
      groups += list({group.count, group.m, group.n, group.k});
    }
    if (!groups.empty()) add("more_groups", groups);
  }

  void add_format() {
    const WeightFormat& format = c_.b_format;
    if (format.gguf != nullptr) return add("gguf", format.gguf->type);
    add_if_set("k_group", format.k_group);
    if (format.bits != 8) add("bits", std::to_string(format.bits));
    if (format.has_g_idx) add("g_idx");
    if (format.code_layout != 0) add("codes", kCodeLayoutWords[format.code_layout]);
    if (format.has_biased_codes) add("biased_codes");
  }

  void add_quantization(const char* key, const Quantization& quantization, gemm8_form vector) {
    if (quantization.type == 0) return;
    std::string text = detail::kRangeWords[quantization.range];
    if (quantization.form != 0) text.append(":").append(form_word(quantization.form, vector));
    text.append(":").append(kTypeWords[quantization.type]);
    add(key, quantization.narrow ? text + ":narrow" : text);
  }

  std::string operand_text(const Operand& operand, OperandDefaults defaults = {}) const {
    if (!operand) return "none";
    std::string text = operand.is_c ? "c" : form_word(operand.form, defaults.vector);
    if (operand.type != (operand.is_c ? c_.c.type : defaults.type)) {
      text.append(":").append(kTypeWords[operand.type]);
    }
    if (operand.is_c) return text;
    if (operand.value) text += ':' + number_text(*operand.value);
    if (operand.groups.axis == KAxis::columns) {
      text += ":group@" + std::to_string(operand.groups.size);
    }
    const Matrix usual = layout::usual_strides(operand, c_);
    if (operand.form == GEMM8_MATRIX &&
        (operand.row_stride != usual.row_stride || operand.col_stride != usual.col_stride)) {
      text += ":strides@" + list({operand.row_stride, operand.col_stride});
    }
    if (operand.batch_strides.empty()) return text;
    const bool is_dense =
        operand.batch_strides == layout::dense_batch(layout::operand_batch_dims(c_),
                                                     layout::matrix_of(operand),
                                                     layout::shape_of(operand, c_));
    return text + (is_dense ? ":batch" : ":batch@" + integers_text(operand.batch_strides));
  }

  void add_operands() {
    for (const OperandKey& key : kOperandKeys) {
      if (c_.*key.member || (key.member == &Case::b_scale && implies_b_scale(c_))) {
        add(key.name, operand_text(c_.*key.member, key.defaults));
      }
    }
    if (c_.accumulate) add("accumulate");
    if (c_.propagate_nan) add("propagate_nan");
    if (!c_.bias) return;
    const bool is_amds = c_.bias == Operand{GEMM8_PER_COLUMN, c_.bias.type};
    add("bias", is_amds ? kTypeWords[c_.bias.type] : operand_text(c_.bias));
  }

  std::string arguments(const PostOp& post_op) const {
    const detail::PostOpRow& word = detail::post_op_row(post_op.op);
    if (word.operands > 0) {
      const std::string text = operand_text(post_op.operand);
      return post_op.operand2 ? text + '/' + operand_text(post_op.operand2) : text;
    }
    if (post_op == bare_post_op(post_op.op)) return {};
    std::string text = number_text(post_op.alpha);
    if (word.parameters == 2) text += ':' + number_text(post_op.beta);
    if (post_op.operand.type != 0) text.append(":").append(kTypeWords[post_op.operand.type]);
    return text;
  }

  // A last x * s + z is written as AMD writes it.
  void add_chain() {
    for (const PostOp& post_op : c_.post_ops) {
      if (&post_op == &c_.post_ops.back() && post_op.op == GEMM8_OP_SCALE_SHIFT &&
          (post_op.operand || post_op.operand2)) {
        add("scale", operand_text(post_op.operand));
        add("zp", operand_text(post_op.operand2, {scale_step_zp_type(c_)}));
        return;
      }
      add(detail::post_op_row(post_op.op).name, arguments(post_op));
    }
    if (implies_scale_step(c_)) add("scale", "none");
  }

  void add_call() {
    if (c_.weights > Weights::packed) add("weights", kWeightsWords[static_cast<int>(c_.weights)]);
    if (c_.pack_operands && !implies_pack_operands(c_)) add("pack_operands");
    add_if_set("shortlist", c_.shortlist_from);
    if (c_.call != Call::matmul) add("call", kCallWords[static_cast<int>(c_.call)]);
    if (c_.in_place) add("in_place");
    if (c_.unaligned) add("unaligned");
    add_if_set("l1_bytes", c_.l1_bytes);
    add_if_set("l2_bytes", c_.l2_bytes);
    if (c_.a.value) add("a_value", number_text(*c_.a.value));
    if (c_.b.value) add("b_value", number_text(*c_.b.value));
    if (c_.c.value) add("c_value", number_text(*c_.c.value));
    if (c_.calls != 1) add("calls", std::to_string(c_.calls));
    if (!c_.name.empty()) add("name", escape_name(c_.name));
    std::string reason = c_.skip;
    std::replace(reason.begin(), reason.end(), ' ', '_');
    if (!reason.empty()) add("skip", reason);
  }

  const Case& c_;
  std::string keys_;
};

}  // namespace

std::string to_line(const Case& c) { return Printer(c).line(); }

}  // namespace gemm8::driver
