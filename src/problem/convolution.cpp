#include "src/problem/convolution.hpp"

#include "src/base/scalar.hpp"
#include "src/problem/sheet.hpp"
#include "src/problem/validate.hpp"

namespace gemm8::detail {
namespace {

// Families take an image by whole rows. So one long row is better seen as one column.
constexpr int64_t kLongRowPixels = 4096;
constexpr int64_t kLongRowBytes = 256 << 10;
constexpr int64_t kLeastColumnChannels = 32;  // with fewer, each tap is too short a piece

constexpr int64_t kMostSheetBytesPerRow = int64_t{1} << 30;  // of output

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

// Completes a window that has the caller's pad before the input, and `pad_after` behind it.
// Returns whether there is any padding.
bool set_output(Window& window, int64_t pad_after, gemm8_padding padding, const char* axis) {
  if (padding != GEMM8_PAD_GIVEN) {
    if (window.pad + pad_after > 0) {
      fail(GEMM8_INVALID_ARGUMENT, "padding is set, so the pads of the %s must be 0", axis);
    }
    const int64_t reach = window.span(std::max<int64_t>(ceil_div(window.input, window.stride), 1));
    const int64_t total = window.input == 0 ? 0 : std::max<int64_t>(reach - window.input, 0);
    window.pad = check_dimension((total + (padding == GEMM8_PAD_SAME ? 0 : 1)) / 2, "the padding");
    pad_after = total - window.pad;
  }
  const int64_t padded = window.input + window.pad + pad_after;
  const int64_t reach = window.span();
  if (reach > padded) {
    fail(GEMM8_INVALID_ARGUMENT, "kernel_%s spans %ld pixels, but the padded %s is %ld", axis,
         reach, axis, padded);
  }
  window.output = check_dimension((padded - reach) / window.stride + 1, "an output dimension");
  return padded > window.input;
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
  const int64_t taps =
      check_product(one_by_default(desc.kernel_depth, "kernel_depth"),
                    check_positive(desc.kernel_height, "kernel_height"),
                    check_positive(desc.kernel_width, "kernel_width"), "the size of one filter");
  const int64_t k = check_dimension(taps * (in_channels / groups), "the size of one filter");
  const int64_t outputs = out_channels / groups;
  if (in_channels == groups && groups > outputs && outputs > 0) {
    return {.is_depthwise = true, .k = k, .n = groups, .count = outputs, .in_channels = groups};
  }
  return {.k = k, .n = outputs, .count = groups, .in_channels = in_channels / groups};
}

Geometry check_geometry(const gemm8_convolution_desc& desc) {
  const bool is_flat = desc.kernel_depth == 0;
  if (is_flat && (desc.depth | desc.pad_front | desc.pad_back) != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "kernel_depth is 0, but depth or its padding is set");
  }
  Geometry geometry{
      .planes = {.input = is_flat ? 1 : check_dimension(desc.depth, "depth"),
                 .taps = one_by_default(desc.kernel_depth, "kernel_depth"),
                 .stride = one_by_default(desc.stride_depth, "stride_depth"),
                 .dilation = one_by_default(desc.dilation_depth, "dilation_depth"),
                 .pad = check_dimension(desc.pad_front, "pad_front")},
      .vertical = {.input = check_dimension(desc.height, "height"),
                   .taps = check_positive(desc.kernel_height, "kernel_height"),
                   .stride = one_by_default(desc.stride_height, "stride_height"),
                   .dilation = one_by_default(desc.dilation_height, "dilation_height"),
                   .pad = check_dimension(desc.pad_top, "pad_top")},
      .horizontal = {.input = check_dimension(desc.width, "width"),
                     .taps = check_positive(desc.kernel_width, "kernel_width"),
                     .stride = one_by_default(desc.stride_width, "stride_width"),
                     .dilation = one_by_default(desc.dilation_width, "dilation_width"),
                     .pad = check_dimension(desc.pad_left, "pad_left")},
      .channels = desc.in_channels};
  check_range(desc.padding, GEMM8_PAD_GIVEN, GEMM8_PAD_SAME_LOWER, "padding");
  const auto complete = [&](Window& window, int64_t pad_after, const char* axis) {
    geometry.is_padded |= set_output(window, pad_after, desc.padding, axis);
  };
  complete(geometry.planes, check_dimension(desc.pad_back, "pad_back"), "depth");
  complete(geometry.vertical, check_dimension(desc.pad_bottom, "pad_bottom"), "height");
  complete(geometry.horizontal, check_dimension(desc.pad_right, "pad_right"), "width");
  return geometry;
}

namespace {

void describe_filter(const gemm8_convolution_desc& desc, const FilterShape& shape,
                     Problem& problem) {
  const bool is_float = kFloatTypes.has(desc.filter_type);
  if (desc.packed_filter == nullptr) {
    if (is_float) {
      fail(GEMM8_INVALID_ARGUMENT, "filter_type is %s; a float filter must be packed first",
           name_of(static_cast<Type>(desc.filter_type)));
    }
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
  if (desc.filter_type != 0 && !is_float)
    check_type(desc.filter_type, {packed.type}, "filter_type");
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
    if (slot == kA || (slot == kAZeroPoint && operand.form == Form::column)) {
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

// Of all the images, where `side` is Window::input or Window::output.
int64_t count_pixels(const Geometry& geometry, int64_t Window::*side, int64_t images,
                     const char* name) {
  const int64_t rows = check_product(geometry.planes.*side, geometry.vertical.*side, 1, name);
  return check_product(rows, geometry.horizontal.*side, images, name);
}

// Fails unless the input is valid, with its scale and its zero point.
void describe_input(const gemm8_convolution_desc& desc, int64_t pixels, Problem& problem) {
  Operands& operands = problem.operands;
  const int64_t channels = desc.in_channels;
  operands[kA] = {check_matrix(desc.input, pixels, channels, kByteOrFloatTypes, "input"), "input"};
  if (!operands[kA].has_contiguous_rows()) {
    fail(GEMM8_INVALID_ARGUMENT, "input.col_stride is %ld; it must be 1", desc.input.col_stride);
  }
  operands[kAScale] = {check_floats(desc.input_scale, 1, 1, kScalarForm, "input_scale"),
                       "input_scale"};
  const OneOf<Form> forms = problem.quantizes_a() ? kScalarForm : kColumnForms;
  operands[kAZeroPoint] = {
      check_integers(desc.input_zero_point, 1, channels, forms, "input_zero_point"),
      "input_zero_point"};
  problem.a_quantization =
      check_quantization(desc.input_quantization, operands[kA].type, operands[kAScale],
                         operands[kAZeroPoint], kRowForms, "input_quantization");
  problem.propagates_nan =
      check_range(desc.propagate_nan, 0, 1, "propagate_nan") != 0 && problem.quantizes_a();
  if (problem.finds_a_scale()) {
    operands[kAScale] = {{.row_stride = sizeof(float), .type = Type::f32, .form = Form::row}};
  }
  if (channels == 0) operands[kAZeroPoint] = {};
}

bool padding_holds_zero_point(const Problem& problem) {
  const Operand& zero_point = problem.operands[kAZeroPoint];
  if (!zero_point || !problem.geometry.is_padded) return true;
  const int least = problem.a_quantization.type == Type::u8 ? 0 : -128;
  const int32_t value = load_integer(zero_point.data, zero_point.type);
  return value >= least && value <= least + 255;
}

// Decides what the kernel families will see. A pointwise convolution is just a product.
void describe_patches(const FilterShape& shape, Problem& problem) {
  Geometry& geometry = problem.geometry;
  auto& [planes, vertical, horizontal, all_channels, is_padded] = geometry;
  const int64_t channels = shape.in_channels;
  problem.has_zero_point_terms = problem.operands[kAZeroPoint].form == Form::column ||
                                 (!problem.quantizes_a() && !padding_holds_zero_point(problem));
  const auto is_pointwise = [](const Window& window) {
    return window.taps == 1 && window.output == window.input;
  };
  if (is_pointwise(planes) && is_pointwise(vertical) && is_pointwise(horizontal) && !is_padded &&
      !shape.is_depthwise && !problem.quantizes_a() && !problem.has_zero_point_terms) {
    return;
  }
  problem.reads_sheet = problem.quantizes_a() || !planes.is_trivial();
  const int64_t width = horizontal.span(horizontal.output);
  const bool is_long = width > kLongRowPixels || width * channels > kLongRowBytes;
  const bool suits_column =
      !shape.is_depthwise && channels >= kLeastColumnChannels && channels % kQuad == 0;
  if (vertical.is_trivial() && is_long && (problem.reads_sheet || suits_column)) {
    std::swap(vertical, horizontal);
  }
  if (!problem.reads_sheet) {
    problem.patches = {vertical, horizontal, channels, is_padded};
    return;
  }
  const Patches& patches = problem.patches.emplace(patches_in_sheet(geometry, channels));
  if (channels > 0 &&
      patches.horizontal.input > kMostSheetBytesPerRow / channels / patches.vertical.taps) {
    fail(GEMM8_UNSUPPORTED,
         "with floats or a depth, at most %ld values may lie under one row of the output",
         kMostSheetBytesPerRow);
  }
}

}  // namespace

void describe(const gemm8_convolution_desc& desc, Problem& problem) {
  const FilterShape shape = check_filter_shape(desc);
  const Geometry& geometry = problem.geometry = check_geometry(desc);
  const int64_t images = check_dimension(desc.batch, "batch");
  int64_t pixels = count_pixels(geometry, &Window::input, images, "batch * height * width");
  problem.m = count_pixels(geometry, &Window::output, images, "the number of output pixels");
  problem.rows_per_item =
      geometry.planes.output * geometry.vertical.output * geometry.horizontal.output;
  const int64_t n = problem.n = desc.out_channels;
  problem.k = shape.k;
  problem.kind = shape.is_depthwise ? Kind::depthwise : Kind::product;
  if (problem.takes_any_m) {
    problem.m = kAnyRows;
    if (pixels > 0) pixels = kAnyRows;
  }
  const int64_t m = problem.m;

  describe_input(desc, pixels, problem);
  describe_patches(shape, problem);
  Operands& operands = problem.operands;
  operands[kC] = {check_matrix(desc.output, m, n, kAllTypes, "output"), "output"};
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
  if (!problem.patches || problem.has_zero_point_terms || padding_holds_zero_point(problem)) return;
  const Operand& zero_point = problem.operands[kAZeroPoint];
  fail(GEMM8_INVALID_ARGUMENT, "input_zero_point is %d, which padding of %s cannot hold; %s",
       load_integer(zero_point.data, zero_point.type), name_of(problem.a_quantization.type),
       problem.quantizes_a() ? "only an 8-bit input may have such a zero point"
                             : "create the plan while it has such a value");
}

}  // namespace gemm8::detail
