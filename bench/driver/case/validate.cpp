// Keeps from the driver whatever the library would refuse, and whatever would not fit in memory.
#include "bench/driver/case/validate.hpp"

#include <algorithm>
#include <cmath>

#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/text.hpp"
#include "src/base/words.hpp"
#include "src/epilogue/ops.hpp"

namespace gemm8::driver {
namespace {

using detail::kFormWords;
using detail::kTypeWords;
using layout::capped_product;
using layout::is_byte;
using layout::is_integer;

// The parts are joined only on failure, since a million cases may pass through here.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::string cause;
  (cause.append(parts), ...);
  throw Mistake(cause);
}

// Grouped weights count as they are packed.
double weight_bytes(const Case& c) {
  const double bytes = layout::span_bytes(c.b, shape_of_b(c), c.batch_dims);
  if (!c.b_format) return bytes;
  const ref::GgufBlock* block = c.b_format.gguf;
  return block != nullptr
             ? bytes * block->bytes / block->weights
             : bytes * static_cast<double>(c.b_format.bits) / 8 / layout::bytes_of(c.b.type);
}

double group_bytes(const Case& c) {
  const auto members = static_cast<double>(std::max<int64_t>(c.pointers, 1));
  double bytes = members * layout::span_bytes(c.a, shape_of_a(c), c.batch_dims) +
                 (c.shared_b ? 1 : members) * weight_bytes(c) +
                 members * layout::span_bytes(c.c, {c.m, c.n}, c.batch_dims);
  const std::vector<int64_t> dims = layout::operand_batch_dims(c);
  layout::for_each_operand(c, [&](const Operand& operand) {
    if (!operand || operand.is_c) return;
    bytes += layout::span_bytes(layout::matrix_of(operand), layout::shape_of(operand, c), dims);
  });
  return bytes;
}

// Without padding. Nothing is allocated for a skipped case, so its strides do not matter.
double dense_bytes(const Case& c) {
  const auto bytes = [&](const Matrix& matrix, Shape shape) {
    double elements = static_cast<double>(shape.rows) * static_cast<double>(shape.columns);
    for (size_t d = 0; d < matrix.batch_strides.size(); ++d) {
      if (matrix.batch_strides[d] != 0) elements *= static_cast<double>(c.batch_dims[d]);
    }
    return elements * layout::bytes_of(matrix.type);
  };
  return bytes(c.a, shape_of_a(c)) + bytes(c.b, shape_of_b(c)) + bytes(c.c, {c.m, c.n});
}

void check_size(const Case& c) {
  if (c.name.size() > kMaxNameBytes) {
    throw Mistake("the name is longer than the limit of " + std::to_string(kMaxNameBytes) +
                  " bytes");
  }
  require(c.batch_dims.size() <= GEMM8_MAX_BATCH_RANK, "the batch has more dimensions than ",
          std::to_string(GEMM8_MAX_BATCH_RANK));
  require(c.batch_dims.empty() || c.pointers == 0, "batch and pointers exclude each other");
  const double bytes = c.skip.empty() ? operand_bytes(c) : dense_bytes(c);
  if (bytes > static_cast<double>(kMaxCaseBytes)) {
    throw Mistake("the case needs " + number_text(static_cast<float>(std::ceil(bytes * 0x1p-30))) +
                  " GiB of memory; the limit is " + std::to_string(kMaxCaseBytes >> 30) + " GiB");
  }
  int64_t products = std::max<int64_t>(c.pointers, 1);
  for (const int64_t size : c.batch_dims) {
    products = capped_product(products, std::max<int64_t>(size, 1));
  }
  for (const Group& group : c.more_groups) products += group.count;
  require(products <= kMaxProducts, "the case has more products than the limit of ",
          std::to_string(kMaxProducts));
}

void check_matrix(const char* name, const Matrix& matrix, Shape shape,
                  std::span<const int64_t> distinct_dims = {}) {
  require(!layout::overlaps(matrix, shape, distinct_dims), "the strides of ", name,
          " make its elements overlap");
  if (matrix.value && !layout::holds(matrix.type, *matrix.value)) {
    throw Mistake(std::string(name) + " is " + kTypeWords[matrix.type] + ", which cannot hold " +
                  number_text(*matrix.value));
  }
}

using Forms = std::initializer_list<gemm8_form>;
constexpr Forms kRowForms{GEMM8_SCALAR, GEMM8_PER_ROW};
constexpr Forms kColumnForms{GEMM8_SCALAR, GEMM8_PER_COLUMN};
constexpr Forms kGroups{GEMM8_MATRIX};
constexpr Forms kAnyVector{GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN};
constexpr Forms kAnyForm{GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN, GEMM8_MATRIX};

void check_operand(const char* name, const Operand& operand, Forms forms, const Case& c) {
  if (!operand) return;
  require(operand.groups.size > 0 || std::count(forms.begin(), forms.end(), operand.form) > 0, name,
          " cannot be ", kFormWords[operand.form], " in this ", name_of(c.kind), " case");
  check_matrix(name, layout::matrix_of(operand), layout::shape_of(operand, c));
}

void check_pair(const char* scale_name, const Operand& scale, const char* zp_name,
                const Operand& zp, Forms forms, const Case& c) {
  check_operand(scale_name, scale, forms, c);
  check_operand(zp_name, zp, forms, c);
  require(!zp || is_integer(zp.type), zp_name, " must be of an integer type");
}

void check_quantization(const char* name, const Quantization& quantization, const Operand& scale,
                        const Operand& zp, Forms forms) {
  if (quantization.type == 0) return;
  require(is_byte(quantization.type), name, " must give u8 or s8");
  if (quantization.range == GEMM8_RANGE_GIVEN) {
    require(static_cast<bool>(scale), name, " is 'given', but there is no scale");
    require(quantization.form == 0, name, " has a form, but the scale is given");
    return;
  }
  require(!scale && !zp, name, " finds the scale and the zero point; give neither, or a scale");
  require(std::count(forms.begin(), forms.end(), quantization.form) > 0, name, " cannot be ",
          kFormWords[quantization.form]);
  require((quantization.range == GEMM8_RANGE_ASYMMETRIC) == (quantization.type == GEMM8_U8), name,
          " cannot give ", kTypeWords[quantization.type], " with this range");
}

void check_post_op(const PostOp& post_op, const Case& c) {
  const detail::PostOpRow& word = detail::post_op_row(post_op.op);
  require(word.operands == 0 || post_op.operand ||
              (post_op.op == GEMM8_OP_SCALE_SHIFT && post_op.operand2),
          word.name, " needs an operand");
  require(post_op.op != GEMM8_OP_CLIP || post_op.alpha <= post_op.beta,
          "clip's lower bound is above its upper one");
  for (const Operand* operand : {&post_op.operand, &post_op.operand2}) {
    check_operand(word.name, *operand, kAnyForm, c);
    const bool reads_c = operand->is_c || (post_op.op == GEMM8_OP_SUM && operand->type != 0);
    require(!reads_c || layout::bytes_of(operand->type) == layout::bytes_of(c.c.type), word.name,
            " can only read C as a type of the same size");
    require(!operand->is_c || c.pointers == 0, "with pointers, use sum to read C");
  }
}

void check_epilogue(const Case& c) {
  check_operand("offset", c.offset, kAnyVector, c);
  require(!c.offset || is_integer(c.offset.type), "offset must be of an integer type");
  require(!c.accumulate || c.c.type == GEMM8_S32, "accumulate needs an s32 output; use sum");
  require(!c.propagate_nan || c.a_quantization.type != 0,
          "propagate_nan needs a product or a convolution with a float A");
  check_operand("bias", c.bias, kAnyForm, c);
  require(!c.bias.is_c, "bias cannot be C; use add=c");
  require(c.post_ops.size() <= GEMM8_MAX_POST_OPS, "there are more post-ops than ",
          std::to_string(GEMM8_MAX_POST_OPS));
  for (const PostOp& post_op : c.post_ops) check_post_op(post_op, c);
  check_pair("c_scale", c.c_scale, "c_zp", c.c_zero_point, kAnyVector, c);
  require(is_integer(c.c.type) || (!c.c_scale && !c.c_zero_point),
          "c_scale and c_zp need an integer output");
}

void check_weights(const Case& c) {
  check_matrix("B", c.b, shape_of_b(c));
  check_pair("b_scale", c.b_scale, "b_zp", c.b_zero_point, kColumnForms, c);
  require(!c.in_place, "in_place is for an elementwise pass");
  require(c.b_format || c.b_format == WeightFormat{.bits = c.b_format.bits},
          "g_idx, codes and biased_codes need a k_group");
  require(c.b_format || c.b_format.bits == 8 || is_byte(c.b.type),
          "a float B needs a k_group to get fewer than 8 bits");
  if (!c.pack_operands) return;
  require(c.weights != Weights::plain,
          "a float B, shortlist and pack_operands need packed weights: op_b must be r");
  const bool packs_bias = c.bias.form == GEMM8_SCALAR || c.bias.form == GEMM8_PER_COLUMN;
  require(
      (c.b_format || (c.b_scale.batch_strides.empty() && c.b_zero_point.batch_strides.empty())) &&
          (!packs_bias || c.bias.batch_strides.empty()),
      "operands that are packed with B cannot vary over the batch");
}

// gemm8_gemm has leading dimensions and two zero points, and no more.
void check_simple_call(const Case& c) {
  const auto has_ld = [](const Matrix& matrix, Shape shape) {
    return layout::is_row_major(matrix, shape) || layout::is_column_major(matrix, shape);
  };
  bool fits = is_byte(c.a.type) && c.c.type == GEMM8_S32 && c.weights == Weights::plain &&
              c.batch_dims.empty() && !c.accumulate && c.post_ops.empty() && c.l1_bytes == 0 &&
              c.l2_bytes == 0 && has_ld(c.a, shape_of_a(c)) && has_ld(c.b, shape_of_b(c)) &&
              has_ld(c.c, {c.m, c.n});
  layout::for_each_operand(c, [&](const Operand& operand) {
    const bool is_zp = &operand == &c.a_zero_point || &operand == &c.b_zero_point;
    fits = fits && (!operand || (is_zp && operand.form == GEMM8_SCALAR));
  });
  require(fits, "call=gemm takes plain 8-bit matrices and scalar zero points, and gives s32");
}

// Each packed matrix has one set of scales and zero points.
bool follows_b(const Operand& operand, const Case& c) {
  if (c.pointers > 0) return !c.shared_b || operand.batch_strides.empty();
  for (size_t d = 0; d < operand.batch_strides.size(); ++d) {
    if (operand.batch_strides[d] == 0) continue;
    if (c.b.batch_strides.empty() || c.b.batch_strides[d] == 0) return false;
  }
  return true;
}

void check_group_size(const char* name, int64_t size, int64_t bits, const Case& c) {
  const int64_t unit = layout::least_group(bits);
  require(size % unit == 0 || size >= c.k, name, " is ", std::to_string(size),
          "; it must be a multiple of ", std::to_string(unit), ", or at least k");
}

void check_sizes_for_groups(const Case& c) {
  const WeightFormat& format = c.b_format;
  require(format.gguf == nullptr || c.k % format.k_group == 0, "k is ", std::to_string(c.k),
          ", which this GGUF type's blocks of ", std::to_string(format.k_group),
          " weights do not divide");
  check_group_size("k_group", format.k_group, format.bits, c);
  check_group_size("the group of a_scale", c.a_scale.groups.size, 8, c);
  check_group_size("the group of a_zp", c.a_zero_point.groups.size, 8, c);
  require(
      format.code_layout != GEMM8_CODES_AWQ || (format.bits == 4 && shape_of_b(c).columns % 8 == 0),
      "codes=awq needs bits=4, and columns that are a multiple of 8");
}

void check_value(const char* name, std::optional<double> value, int64_t least, int64_t most) {
  require(!value || (*value >= static_cast<double>(least) && *value <= static_cast<double>(most)),
          name, " must be from ", std::to_string(least), " to ", std::to_string(most),
          " with these groups");
}

void check_plain_format(const Case& c) {
  const WeightFormat& format = c.b_format;
  const bool has_codes = is_byte(c.b.type);
  const auto [least, most] =
      layout::codes_of(has_codes ? c.b.type : c.b_quantization.type, format.bits);
  if (has_codes) check_value("b_value", c.b.value, least, most);
  check_value("b_zp", c.b_zero_point.value, least, least + UINT8_MAX);
  require(c.b_scale || !has_codes, "grouped weights need a b_scale");
  require(!is_integer(c.b_scale.type), "the b_scale of grouped weights must be f32, bf16 or f16");
  require(follows_b(c.b_scale, c) && follows_b(c.b_zero_point, c),
          "b_scale and b_zp of grouped weights can vary over the batch only where B does");
  require(!c.b_quantization.narrow, "b_quant cannot be narrow with a k_group");
  require(format.code_layout == GEMM8_CODES_BYTES || has_codes, "codes is for an integer B");
  require(!format.has_biased_codes || c.b.type == GEMM8_S8, "biased_codes is for an s8 B");
}

void check_k_groups(const Case& c) {
  const bool has_b_zero_point = c.b_zero_point || c.b_quantization.range == GEMM8_RANGE_ASYMMETRIC;
  require(!c.offset && !c.accumulate && (c.b_format || !has_b_zero_point),
          "groups along K give no single integer sum, so there is no offset or accumulate, and "
          "b_zp needs a k_group");
  require(is_byte(c.a.type) || c.a_scale.groups.size + c.a_zero_point.groups.size == 0,
          "only an A of u8 or s8 can be given scales or zero points along K");
  require(!c.b_format.has_g_idx || c.a_scale.groups.size + c.a_zero_point.groups.size == 0,
          "g_idx sorts the rows of B, so A cannot have groups of its own");
  check_value("a_zp", c.a_zero_point.value, -kMaxZeroPointWithGroups, kMaxZeroPointWithGroups);
  for (const Case& group : groups_of(c)) check_sizes_for_groups(group);
  if (!c.b_format) return;
  require(c.weights != Weights::plain, "grouped weights are packed: op_b must be r");
  if (c.b_format.gguf == nullptr) return check_plain_format(c);
  require(c.b.type == GEMM8_S8, "with gguf, the B of TYPE must be s8, as in f32s8s32of32");
  require(!c.b_scale && !c.b_zero_point && !c.b.value,
          "a GGUF tensor is drawn whole, with its scales; leave out b_scale, b_zp and b_value");
}

void check_gemm(const Case& c) {
  check_weights(c);
  check_pair("a_scale", c.a_scale, "a_zp", c.a_zero_point, kRowForms, c);
  const bool is_by_span = c.b_format && c.a_quantization == kBySpan;
  check_quantization("a_quant", c.a_quantization, c.a_scale, c.a_zero_point,
                     is_by_span ? kGroups : kRowForms);
  check_quantization("b_quant", c.b_quantization, c.b_scale, c.b_zero_point,
                     c.b_format ? kGroups : kColumnForms);
  if (has_k_groups(c)) check_k_groups(c);
  require(c.pointers == 0 || c.call == Call::matmul, "call and pointers exclude each other");
  require(c.shortlist_from == 0 || (c.pointers == 0 && c.batch_dims.empty()),
          "shortlist cannot go with batch or pointers");
  if (c.call == Call::gemm) check_simple_call(c);
}

void check_eltwise(const Case& c) {
  require(c.weights == Weights::plain && !c.pack_operands && !c.b_scale && !c.b_zero_point &&
              !c.b.value && c.b_format == WeightFormat{},
          "an elementwise pass has no B");
  check_pair("a_scale", c.a_scale, "a_zp", c.a_zero_point, kAnyVector, c);
  require(is_integer(c.a.type) || (!c.a_zero_point && !c.offset && !c.accumulate),
          "a_zp, offset and accumulate need an integer input");
  require(!c.in_place || (layout::bytes_of(c.a.type) == layout::bytes_of(c.c.type) &&
                          c.a.row_stride == c.c.row_stride && c.a.col_stride == c.c.col_stride),
          "in_place needs an input and an output with the same strides and element size");
  require(!c.in_place || !c.c.value, "with in_place, a_value sets the output too");
}

void check_conv(const Case& c) {
  require(!c.b_format, "a convolution's filter cannot have groups along K");
  require(c.a.col_stride == 1, "a convolution's input has its channels together: use 'r n'");
  require(c.b.row_stride == 1 && c.b.col_stride == std::max<int64_t>(c.k, 1),
          "a convolution's filter is dense, by output channel: use transb t and ldb '-'");
  check_weights(c);
  check_operand("a_scale", c.a_scale, {GEMM8_SCALAR}, c);
  check_pair("a_scale", c.a_scale, "a_zp", c.a_zero_point, {GEMM8_SCALAR, GEMM8_PER_COLUMN}, c);
  check_quantization("a_quant", c.a_quantization, c.a_scale, c.a_zero_point,
                     {GEMM8_SCALAR, GEMM8_PER_ROW});
  check_quantization("b_quant", c.b_quantization, c.b_scale, c.b_zero_point,
                     {GEMM8_SCALAR, GEMM8_PER_COLUMN});
  const Operand& zp = c.a_zero_point;
  require(is_byte(c.a.type) || (zp.form != GEMM8_PER_COLUMN &&
                                layout::holds(c.a_quantization.type, zp.value.value_or(0))),
          "a float input's a_zp must be a scalar within the type that it is quantized to");
}

}  // namespace

Shape patch_matrix(const Convolution& conv, int64_t out_channels) {
  require(conv.in_channels % conv.groups == 0 && out_channels % conv.groups == 0,
          "groups must divide the input channels and n");
  Shape patches{conv.batch, conv.in_channels / conv.groups};
  int64_t pixels = conv.batch;
  const auto add_axis = [&](int64_t size, int64_t pads, int64_t kernel, int64_t stride,
                            int64_t dilation) {
    const int64_t reach = (kernel - 1) * dilation + 1;
    if (conv.padding != GEMM8_PAD_GIVEN && size > 0) pads = reach - 1;
    require(reach <= size + pads, "the kernel is larger than the padded input");
    patches.rows = capped_product(patches.rows, (size + pads - reach) / stride + 1);
    patches.columns = capped_product(patches.columns, kernel);
    pixels = capped_product(pixels, size);
  };
  if (conv.has_depth()) {
    add_axis(conv.depth, conv.pad_front + conv.pad_back, conv.kernel_depth, conv.stride_depth,
             conv.dilation_depth);
  }
  add_axis(conv.height, conv.pad_top + conv.pad_bottom, conv.kernel_height, conv.stride_height,
           conv.dilation_height);
  add_axis(conv.width, conv.pad_left + conv.pad_right, conv.kernel_width, conv.stride_width,
           conv.dilation_width);
  require(std::max({patches.rows, patches.columns, pixels}) <= GEMM8_MAX_DIMENSION,
          "the convolution has more pixels or a longer patch than the limit of ",
          std::to_string(GEMM8_MAX_DIMENSION));
  return patches;
}

double operand_bytes(const Case& c) {
  if (c.more_groups.empty()) return group_bytes(c);
  double bytes = 0;
  for (const Case& group : groups_of(c)) bytes += group_bytes(group);
  return bytes;
}

void validate(const Case& c) {
  check_size(c);
  require(c.kind == Kind::gemm || (c.batch_dims.empty() && c.pointers == 0 &&
                                   c.shortlist_from == 0 && c.call == Call::matmul),
          "batch, pointers, shortlist and call are for products");
  if (!c.skip.empty()) return;
  require(std::max({c.m, c.n, c.k}) <= GEMM8_MAX_DIMENSION, "a size is above the limit of ",
          std::to_string(GEMM8_MAX_DIMENSION));
  require(c.pointers > 0 || (!c.shared_b && c.more_groups.empty()),
          "shared_b and more_groups need pointers");
  check_matrix("A", c.a, shape_of_a(c));
  check_matrix("C", c.c, {c.m, c.n}, c.batch_dims);
  check_epilogue(c);
  if (c.kind == Kind::gemm) check_gemm(c);
  if (c.kind == Kind::eltwise) check_eltwise(c);
  if (c.kind == Kind::conv) check_conv(c);
}

}  // namespace gemm8::driver
