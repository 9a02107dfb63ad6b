// Convolution, and the packing of its filters.
#include "src/problem/convolution.hpp"

#include <vector>

#include "src/api/call.hpp"
#include "src/api/weights.hpp"
#include "src/base/transpose.hpp"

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
  check_type(desc.filter_type, kByteTypes, "filter_type");
  if (shape.k > 0 && shape.n > 0 && desc.filter == nullptr)
    fail(GEMM8_INVALID_ARGUMENT, "filter is NULL");
  const int64_t n = desc.out_channels;
  const ChannelValues scale(check_floats(desc.filter_scale, 1, n, kColumnForms, "filter_scale"),
                            shape);
  const ChannelValues zero_point(
      check_integers(desc.filter_zero_point, 1, n, kColumnForms, "filter_zero_point"), shape);
  const int64_t member_stride = shape.member_step() * shape.k;
  return pack(
      {.size = sizeof(gemm8_pack_desc),
       .k = shape.k,
       .n = shape.n,
       .count = shape.count,
       .b = {desc.filter, desc.filter_type, 1, shape.column_step() * shape.k, &member_stride},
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
  return kernels_entry(desc, isa, visit, user_data);
}

gemm8_status gemm8_convolution_output_size(const gemm8_convolution_desc* desc, int64_t* height,
                                           int64_t* width) {
  return guarded([&] {
    const Patches patches = check_geometry(*Sized(desc, "desc"));
    check_pointer(width, "width");
    check_pointer(height, "height") = patches.vertical.output;
    *width = patches.horizontal.output;
  });
}

gemm8_status gemm8_pack_filter(const gemm8_convolution_desc* desc, gemm8_packed** packed) {
  return guarded([&] {
    check_pointer(packed, "packed");
    *packed = pack_filter(*Sized(desc, "desc")).release();
  });
}
