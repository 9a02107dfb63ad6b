#include "src/problem/convolution.hpp"

#include "src/base/scalar.hpp"
#include "src/problem/validate.hpp"

namespace gemm8::detail {
namespace {

int64_t check_positive(int64_t value, const char* name) {
  return check_range(value, 1, GEMM8_MAX_DIMENSION, name);
}

int64_t one_by_default(int64_t value, const char* name) {
  return std::max<int64_t>(1, check_dimension(value, name));
}

// Of three dimensions, and itself one.
int64_t check_product(int64_t a, int64_t b, int64_t c, const char* name) {
  return c == 0 ? 0 : check_dimension(check_dimension(a * b, name) * c, name);
}

void set_output(Window& window, int64_t pad_after, const char* axis) {
  const int64_t padded = window.input + window.pad + pad_after;
  const int64_t reach = window.span();
  if (reach > padded) {
    fail(GEMM8_INVALID_ARGUMENT, "kernel_%s spans %ld pixels, but the padded %s is %ld", axis,
         reach, axis, padded);
  }
  window.output = check_dimension((padded - reach) / window.stride + 1, "an output dimension");
}

}  // namespace

FilterShape check_filter_shape(const gemm8_convolution_desc& desc) {
  const int64_t groups = one_by_default(desc.groups, "groups");
  const int64_t in_channels = check_dimension(desc.in_channels, "in_channels");
  const int64_t out_channels = check_dimension(desc.out_channels, "out_channels");
  if (in_channels % groups != 0 || out_channels % groups != 0) {
    fail(GEMM8_INVALID_ARGUMENT,
         "groups is %ld; it must divide in_channels (%ld) and out_channels (%ld)", groups,
         in_channels, out_channels);
  }
  const int64_t k = check_product(check_positive(desc.kernel_height, "kernel_height"),
                                  check_positive(desc.kernel_width, "kernel_width"),
                                  in_channels / groups, "the size of one filter");
  const int64_t outputs = out_channels / groups;
  if (in_channels == groups && groups > outputs && outputs > 0) {
    return {.is_depthwise = true, .k = k, .n = groups, .count = outputs, .in_channels = groups};
  }
  return {.k = k, .n = outputs, .count = groups, .in_channels = in_channels / groups};
}

Patches check_geometry(const gemm8_convolution_desc& desc) {
  Patches patches{.vertical = {.input = check_dimension(desc.height, "height"),
                               .taps = check_positive(desc.kernel_height, "kernel_height"),
                               .stride = one_by_default(desc.stride_height, "stride_height"),
                               .dilation = one_by_default(desc.dilation_height, "dilation_height"),
                               .pad = check_dimension(desc.pad_top, "pad_top")},
                  .horizontal = {.input = check_dimension(desc.width, "width"),
                                 .taps = check_positive(desc.kernel_width, "kernel_width"),
                                 .stride = one_by_default(desc.stride_width, "stride_width"),
                                 .dilation = one_by_default(desc.dilation_width, "dilation_width"),
                                 .pad = check_dimension(desc.pad_left, "pad_left")}};
  set_output(patches.vertical, check_dimension(desc.pad_bottom, "pad_bottom"), "height");
  set_output(patches.horizontal, check_dimension(desc.pad_right, "pad_right"), "width");
  patches.is_padded = (desc.pad_top | desc.pad_left | desc.pad_bottom | desc.pad_right) != 0;
  return patches;
}

namespace {

void describe_filter(const gemm8_convolution_desc& desc, const FilterShape& shape,
                     Problem& problem) {
  if (desc.packed_filter == nullptr) {
    const gemm8_matrix filter{
        .data = desc.filter,
        .type = static_cast<gemm8_type>(check_type(desc.filter_type, kByteTypes, "filter_type")),
        .row_stride = 1,
        .col_stride = shape.k};
    problem.operands[kB] = {check_matrix(filter, shape.k, problem.n, kByteTypes, "filter"),
                            "filter"};
    return;
  }
  const gemm8_packed& packed = *desc.packed_filter;
  if (desc.filter != nullptr) fail(GEMM8_INVALID_ARGUMENT, "filter and packed_filter are both set");
  if (packed.grouping.format) fail(GEMM8_UNSUPPORTED, "packed_filter has scales along K");
  if (packed.k != shape.k || packed.n != shape.n || packed.count != shape.count) {
    fail(GEMM8_INVALID_ARGUMENT,
         "packed_filter holds %ld of %ld x %ld, but this convolution needs %ld of %ld x %ld",
         packed.count, packed.k, packed.n, shape.count, shape.k, shape.n);
  }
  if (desc.filter_type != 0) check_type(desc.filter_type, {packed.type}, "filter_type");
  use_packed(packed, problem);
}

// So far the operands have a column for every output channel.
void split_into_members(const FilterShape& shape, Problem& problem) {
  problem.n = shape.n;
  problem.batch.dims.push_back(shape.count);
  problem.batch.count = shape.count;
  for (int slot = 0; slot < problem.operands.size(); ++slot) {
    Operand& operand = problem.operands[slot];
    operand.batch_strides = &problem.group_strides[slot];
    problem.group_strides[slot] = 0;  // for the constants of post-ops, which all groups share
    if (slot == kA) {
      problem.group_strides[slot] = shape.is_depthwise ? 0 : shape.in_channels;
    } else if (slot == kB && problem.packed != nullptr) {
      problem.group_strides[slot] = 1;
    } else if (operand && operand.name != nullptr) {
      problem.group_strides[slot] =
          shape.member_step() * operand.col_stride / size_of(operand.type);
      operand.col_stride *= shape.column_step();
    } else {
      problem.group_strides[slot] = 0;
    }
  }
}

}  // namespace

void describe(const gemm8_convolution_desc& desc, Problem& problem) {
  const FilterShape shape = check_filter_shape(desc);
  Patches patches = check_geometry(desc);
  const int64_t images = check_dimension(desc.batch, "batch");
  int64_t pixels = check_product(desc.height, desc.width, images, "batch * height * width");
  patches.channels = shape.in_channels;
  problem.m = check_product(patches.vertical.output, patches.horizontal.output, images,
                            "the number of output pixels");
  problem.rows_per_item = patches.vertical.output * patches.horizontal.output;
  const int64_t n = problem.n = desc.out_channels;
  problem.k = shape.k;
  problem.kind = shape.is_depthwise ? Kind::depthwise : Kind::product;
  const bool is_pointwise = desc.kernel_height * desc.kernel_width == 1 && !patches.is_padded &&
                            problem.rows_per_item == desc.height * desc.width &&
                            !shape.is_depthwise;
  if (!is_pointwise) problem.patches = patches;
  if (problem.takes_any_m) {
    problem.m = kAnyRows;
    if (pixels > 0) pixels = kAnyRows;
  }
  const int64_t m = problem.m;

  Operands& operands = problem.operands;
  operands[kA] = {check_matrix(desc.input, pixels, desc.in_channels, kByteTypes, "input"), "input"};
  if (!operands[kA].has_contiguous_rows()) {
    fail(GEMM8_INVALID_ARGUMENT, "input.col_stride is %ld; it must be 1", desc.input.col_stride);
  }
  problem.a_quantization.type = operands[kA].type;
  operands[kC] = {check_matrix(desc.output, m, n, kAllTypes, "output"), "output"};
  operands[kAScale] = {check_floats(desc.input_scale, m, n, kScalarForm, "input_scale"),
                       "input_scale"};
  operands[kAZeroPoint] = {
      check_integers(desc.input_zero_point, m, n, kScalarForm, "input_zero_point"),
      "input_zero_point"};
  operands[kBScale] = {check_floats(desc.filter_scale, m, n, kColumnForms, "filter_scale"),
                       "filter_scale"};
  operands[kBZeroPoint] = {
      check_integers(desc.filter_zero_point, m, n, kColumnForms, "filter_zero_point"),
      "filter_zero_point"};
  describe_filter(desc, shape, problem);
  describe_epilogue(desc.epilogue, problem);
  split_into_members(shape, problem);
  problem.classify_operands();
}

void check_padding_value(const Problem& problem) {
  const Operand& zero_point = problem.operands[kAZeroPoint];
  if (!zero_point || !problem.patches || !problem.patches->is_padded) return;
  const int least = problem.operands[kA].type == Type::u8 ? 0 : -128;
  check_range(load_integer(zero_point.data, zero_point.type), least, least + 255,
              "input_zero_point, which padding stands for,");
}

}  // namespace gemm8::detail
