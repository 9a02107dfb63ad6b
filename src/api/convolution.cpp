// Convolution, and the packing of its filters.
#include "src/problem/convolution.hpp"

#include <vector>

#include "src/api/call.hpp"
#include "src/api/weights.hpp"
#include "src/base/transpose.hpp"
#include "src/quantize/finite.hpp"

using namespace gemm8::detail;

namespace {

// A per-channel operand as gemm8_pack wants it: all the values of one matrix together.
class ChannelValues {
 public:
  ChannelValues(const View& values, const FilterShape& shape) : stride_(shape.n) {
    if (!values) return;
    operand_ = {.data = values.data,
                .type = static_cast<gemm8_type>(values.type),
                .form = static_cast<gemm8_form>(values.form)};
    if (values.form == Form::scalar || shape.n == 0) return;
    const int64_t size = size_of(values.type);
    bytes_.resize(shape.count * shape.n * size);
    copy_block(strided_view(values.data, values.type, shape.member_step() * size,
                            shape.column_step() * size),
               strided_view(bytes_.data(), values.type, shape.n * size, size), shape.count,
               shape.n);
    operand_.data = bytes_.data();
    operand_.batch_strides = &stride_;
  }

  const gemm8_operand& operand() const { return operand_; }

 private:
  int64_t stride_;
  std::vector<std::byte> bytes_;
  gemm8_operand operand_{};
};

std::unique_ptr<gemm8_packed> pack_filter(const gemm8_convolution_desc& desc) {
  const FilterShape shape = check_filter_shape(desc);
  const Type type = check_type(desc.filter_type, kByteOrFloatTypes, "filter_type");
  if (shape.k > 0 && shape.n > 0 && desc.filter == nullptr)
    fail(GEMM8_INVALID_ARGUMENT, "filter is NULL");
  const int64_t n = desc.out_channels;
  View scales = check_floats(desc.filter_scale, 1, n, kColumnForms, "filter_scale");
  View zero_points =
      check_integers(desc.filter_zero_point, 1, n, kColumnForms, "filter_zero_point");
  gemm8_quantization quantization = desc.filter_quantization;
  const Quantization how = check_quantization(quantization, type, scales, zero_points, kColumnForms,
                                              "filter_quantization");
  const View values = strided_view(desc.filter, type, shape.k * size_of(type), size_of(type));
  if (check_range(desc.propagate_nan, 0, 1, "propagate_nan") != 0 && !is_byte(type) &&
      !is_finite(values, n, shape.k)) {
    fail(GEMM8_INVALID_ARGUMENT, "filter holds NaN or an infinity, which propagate_nan forbids");
  }
  // gemm8_pack would find one scale for each group.
  Quantizer found{};
  if (how.form == Form::scalar) {
    found = find_quantizer(values, n, shape.k, how.range, default_isa());
    const auto scalar = [](const void* data, Type of) {
      return View{.data = static_cast<const std::byte*>(data), .type = of, .form = Form::scalar};
    };
    scales = scalar(&found.scale, Type::f32);
    if (how.range == GEMM8_RANGE_ASYMMETRIC) zero_points = scalar(&found.zero_point, Type::s32);
    quantization = {.type = static_cast<gemm8_type>(how.type), .narrow = quantization.narrow};
  }
  const ChannelValues scale(scales, shape), zero_point(zero_points, shape);
  const int64_t member_stride = shape.member_step() * shape.k;
  return pack(
      {.size = sizeof(gemm8_pack_desc),
       .k = shape.k,
       .n = shape.n,
       .count = shape.count,
       .b = {desc.filter, desc.filter_type, 1, shape.column_step() * shape.k, &member_stride},
       .quantization = quantization,
       .scale = scale.operand(),
       .zero_point = zero_point.operand()});
}

}  // namespace

gemm8_status gemm8_convolution(const gemm8_convolution_desc* desc, const gemm8_context* context) {
  return run_entry(desc, context);
}

gemm8_status gemm8_convolution_workspace_size(const gemm8_convolution_desc* desc,
                                              const gemm8_context* context, size_t* bytes) {
  return workspace_size_entry(desc, context, bytes);
}

gemm8_status gemm8_convolution_kernels(const gemm8_convolution_desc* desc, gemm8_isa isa,
                                       gemm8_kernel_visitor visit, void* user_data) {
  // No operand may be read, so a lone zero point is taken to lie within the input's type.
  static constexpr int32_t kZero = 0;
  gemm8_convolution_desc whole{};
  const gemm8_status status = guarded([&] { whole = *Sized(desc, "desc"); });
  if (status != GEMM8_OK) return status;
  whole.size = sizeof whole;
  if (whole.input_zero_point.data != nullptr) whole.input_zero_point.data = &kZero;
  return kernels_entry(&whole, isa, visit, user_data);
}

gemm8_status gemm8_convolution_output_size(const gemm8_convolution_desc* desc, int64_t* height,
                                           int64_t* width) {
  return guarded([&] {
    const Geometry geometry = check_geometry(*Sized(desc, "desc"));
    check_pointer(width, "width");
    check_pointer(height, "height") = geometry.vertical.output;
    *width = geometry.horizontal.output;
  });
}

gemm8_status gemm8_convolution_output_depth(const gemm8_convolution_desc* desc, int64_t* depth) {
  return guarded(
      [&] { check_pointer(depth, "depth") = check_geometry(*Sized(desc, "desc")).planes.output; });
}

gemm8_status gemm8_pack_filter(const gemm8_convolution_desc* desc, gemm8_packed** packed) {
  return guarded([&] {
    check_pointer(packed, "packed");
    *packed = pack_filter(*Sized(desc, "desc")).release();
  });
}
