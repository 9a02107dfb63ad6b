#include "src/problem/weights.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "src/weights/gguf.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 54;

void check_batch_stride(const View& view, int64_t count, const char* name) {
  if (count == 1 || view.batch_strides == nullptr) return;
  check_range(view.batch_strides[0], 0, kMaxElements / count, name);
}

// An output with `rows` rows for each of the packed matrices, no two elements of which may share an
// address.
UnpackTarget check_target(const gemm8_packed& packed, const gemm8_output& output, int64_t rows,
                          OneOf<Type> types, const char* name) {
  const View to = check_matrix(output, rows, packed.n, types, name);
  check_data(to, rows, packed.n, name);
  if (packed.count == 1 || rows == 0 || packed.n == 0) return {to};
  const std::string field = std::string(name) + ".batch_strides";
  const int64_t elements = check_pointer(to.batch_strides, field.c_str());
  const int64_t stride =
      check_range(elements, 1, kMaxElements / packed.count, (field + "[0]").c_str()) *
      size_of(to.type);
  std::array<std::pair<int64_t, int64_t>, 3> steps{
      {{stride, packed.count}, {to.row_stride, rows}, {to.col_stride, packed.n}}};
  std::ranges::sort(steps);
  int64_t span = 0;
  for (const auto& [step, count] : steps) {
    if (count > 1 && step <= span) {
      fail(GEMM8_INVALID_ARGUMENT, "%s[0] is %ld, so matrices overlap", field.c_str(), elements);
    }
    span += step * (count - 1);
  }
  return {to, stride};
}

PackSource describe_gguf(const gemm8_pack_desc& desc, PackedShape shape) {
  const GgufType& type = gguf_type_named(desc.gguf_type);
  const auto [range, form, code_type, narrow] = desc.quantization;
  if (desc.scale.form != 0 || desc.zero_point.form != 0 || desc.b.batch_strides != nullptr ||
      desc.row_groups != nullptr ||
      (range | form | code_type | narrow | desc.k_group | desc.bits | desc.refuse_nan |
       desc.code_layout | desc.biased_codes | desc.b.type | desc.b.row_stride |
       desc.b.col_stride) != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "beside gguf_type, only the sizes, b.data and bias may be set");
  }
  const int block = type.format.span();
  if (shape.k % block != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "k is %ld, which %s's blocks of %d weights do not divide", shape.k,
         type.name, block);
  }
  const View bias = check_floats(desc.bias, shape.k, shape.n, kColumnForms, "bias");
  check_batch_stride(bias, shape.count, "bias.batch_strides[0]");
  shape.type = Type::u8;
  shape.has_bias = static_cast<bool>(bias);
  shape.grouping = {type.format, block, &type};
  image_bytes(shape);  // fails if the sizes overflow
  const size_t bytes = gguf_bytes(type, shape.k, shape.count * shape.n);
  if (desc.gguf_bytes != bytes) {
    fail(GEMM8_INVALID_ARGUMENT,
         "the tensor is %s: it has %zu bytes, but %ld rows of %ld weights in %s take %zu",
         desc.gguf_bytes < bytes ? "truncated" : "too long", desc.gguf_bytes, shape.count * shape.n,
         shape.k, type.name, bytes);
  }
  const View b{.data = static_cast<const std::byte*>(desc.b.data), .form = Form::matrix};
  return {.shape = shape, .b = b, .bias = bias};
}

int check_bits(const gemm8_pack_desc& desc) {
  if (desc.bits != 0 && !is_plain_width(desc.bits)) {
    fail(GEMM8_INVALID_ARGUMENT, "bits is %ld; it must be 2, 4 or 8", desc.bits);
  }
  return desc.bits == 0 ? 8 : static_cast<int>(desc.bits);
}

// Moves the scales and zero points of a source from the columns to the groups.
void describe_groups(const gemm8_pack_desc& desc, int64_t k_group, PackSource& source) {
  PackedShape& shape = source.shape;
  if (!shape.has_scales) fail(GEMM8_INVALID_ARGUMENT, "k_group is set, but there is no scale");
  if (source.quantization.narrow) {
    fail(GEMM8_INVALID_ARGUMENT, "quantization.narrow and k_group are both set");
  }
  const Type scale_type = source.scale ? check_type(static_cast<gemm8_type>(source.scale.type),
                                                    kFloatTypes, "scale.type")
                                       : Type::f32;
  shape.grouping = plain_grouping(k_group, check_bits(desc), scale_type, shape.has_zero_points,
                                  shape.type == Type::s8);
  shape.grouping.is_reordered = desc.row_groups != nullptr;
  source.row_groups = desc.row_groups;
  shape.has_scales = shape.has_zero_points = false;
}

void describe_codes(const gemm8_pack_desc& desc, PackSource& source) {
  const gemm8_code_layout layout = desc.code_layout;
  check_range(layout, GEMM8_CODES_BYTES, GEMM8_CODES_AWQ, "code_layout");
  source.code_layout = layout;
  source.has_biased_codes = check_range(desc.biased_codes, 0, 1, "biased_codes") == 1;
  if (layout != GEMM8_CODES_BYTES && (desc.k_group == 0 || !is_byte(source.b.type))) {
    fail(GEMM8_INVALID_ARGUMENT, "code_layout needs a k_group, and integers in b");
  }
  if (source.has_biased_codes && (desc.k_group == 0 || source.b.type != Type::s8)) {
    fail(GEMM8_INVALID_ARGUMENT, "biased_codes needs a k_group, and b.type s8");
  }
  if (layout >= GEMM8_CODES_GPTQ && (desc.b.row_stride | desc.b.col_stride) != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "b has strides, but the layouts of GPTQ and AWQ take none");
  }
  if (layout == GEMM8_CODES_AWQ && (desc.bits != 4 || desc.n % 8 != 0)) {
    fail(GEMM8_INVALID_ARGUMENT,
         "bits is %ld and n is %ld; AWQ's layout needs 4, and a multiple of 8", desc.bits, desc.n);
  }
}

int64_t check_k_group(const gemm8_pack_desc& desc) {
  if (desc.gguf_bytes != 0) fail(GEMM8_INVALID_ARGUMENT, "gguf_bytes is set, but not gguf_type");
  const int64_t k_group = desc.k_group;
  if (k_group == 0 && desc.bits != 0 && desc.bits != 8) {
    fail(GEMM8_INVALID_ARGUMENT, "bits is %ld, which needs a k_group", desc.bits);
  }
  if (k_group == 0 && desc.row_groups != nullptr) {
    fail(GEMM8_INVALID_ARGUMENT, "row_groups needs a k_group");
  }
  if (k_group > 0 && desc.quantization.form != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "quantization.form is set, but each group has its own scale");
  }
  return check_group(k_group, desc.k, least_span(check_bits(desc)), "k_group");
}

}  // namespace

PackSource describe_packing(const gemm8_pack_desc& desc) {
  const int64_t k = check_dimension(desc.k, "k");
  const int64_t n = check_dimension(desc.n, "n");
  const int64_t count = std::max<int64_t>(1, check_dimension(desc.count, "count"));
  if (desc.gguf_type != nullptr) return describe_gguf(desc, {k, n, count});
  const int64_t k_group = check_k_group(desc);
  const int64_t rows = k_group > 0 ? ceil_div(k, k_group) : k;
  const OneOf<Form> forms = k_group > 0 ? kAllForms : kColumnForms;
  PackSource source{.b = check_matrix(desc.b, k, n, kByteOrFloatTypes, "b"),
                    .scale = check_floats(desc.scale, rows, n, forms, "scale"),
                    .zero_point = check_integers(desc.zero_point, rows, n, forms, "zero_point"),
                    .bias = check_floats(desc.bias, k, n, kColumnForms, "bias")};
  source.quantization = check_quantization(desc.quantization, source.b.type, source.scale,
                                           source.zero_point, kColumnForms, "quantization");
  source.refuses_nan = check_range(desc.refuse_nan, 0, 1, "refuse_nan") == 1;
  describe_codes(desc, source);
  check_batch_stride(source.b, count, "b.batch_strides[0]");
  check_batch_stride(source.scale, count, "scale.batch_strides[0]");
  check_batch_stride(source.zero_point, count, "zero_point.batch_strides[0]");
  check_batch_stride(source.bias, count, "bias.batch_strides[0]");
  const gemm8_range range = source.quantization.range;
  source.shape = {.k = k,
                  .n = n,
                  .count = count,
                  .type = source.quantization.type,
                  .has_scales = source.scale || range != GEMM8_RANGE_GIVEN,
                  .has_zero_points = source.zero_point || range == GEMM8_RANGE_ASYMMETRIC,
                  .has_bias = static_cast<bool>(source.bias)};
  if (k_group > 0) describe_groups(desc, k_group, source);
  return source;
}

UnpackTarget describe_unpacking(const gemm8_packed& packed, const gemm8_output& output) {
  const Type codes = packed.grouping.gguf != nullptr ? Type::f32 : packed.type;
  return check_target(packed, output, packed.k, {codes, Type::f32}, "b");
}

GroupsTarget describe_unpacking(const gemm8_packed& packed, const gemm8_output* scales,
                                const gemm8_output* zero_points, int32_t* row_groups) {
  const Grouping& grouping = packed.grouping;
  if (!grouping.format || grouping.gguf != nullptr) {
    fail(GEMM8_INVALID_ARGUMENT, "these weights %s",
         grouping.format ? "came from a GGUF tensor, which gemm8_unpack_gguf gives back"
                         : "have no groups");
  }
  const auto check = [&](const gemm8_output* output, OneOf<Type> types, const char* name) {
    if (output == nullptr) return UnpackTarget{};
    return check_target(packed, *output, ceil_div(packed.k, grouping.k_group), types, name);
  };
  return {check(scales, {type_of(grouping.format.scale_type), Type::f32}, "scales"),
          check(zero_points, {Type::s32}, "zero_points"), row_groups};
}

}  // namespace gemm8::detail
