#include "src/problem/weights.hpp"

#include <algorithm>
#include <array>

namespace gemm8::detail {
namespace {

constexpr int64_t kMaxElements = int64_t{1} << 54;

void check_batch_stride(const View& view, int64_t count, const char* name) {
  if (count == 1 || view.batch_strides == nullptr) return;
  check_range(view.batch_strides[0], 0, kMaxElements / count, name);
}

// The bytes from one matrix of the output to the next, if no two elements then share an address.
int64_t check_matrix_stride(const gemm8_packed& packed, const View& b) {
  if (packed.count == 1) return 0;
  const int64_t elements = check_pointer(b.batch_strides, "b.batch_strides");
  const int64_t stride =
      check_range(elements, 1, kMaxElements / packed.count, "b.batch_strides[0]") * size_of(b.type);
  std::array<std::pair<int64_t, int64_t>, 3> steps{
      {{stride, packed.count}, {b.row_stride, packed.k}, {b.col_stride, packed.n}}};
  std::ranges::sort(steps);
  int64_t span = 0;
  for (const auto& [step, count] : steps) {
    if (count > 1 && step <= span) {
      fail(GEMM8_INVALID_ARGUMENT, "b.batch_strides[0] is %ld, so matrices overlap", elements);
    }
    span += step * (count - 1);
  }
  return stride;
}

}  // namespace

PackSource describe_packing(const gemm8_pack_desc& desc) {
  const int64_t k = check_dimension(desc.k, "k");
  const int64_t n = check_dimension(desc.n, "n");
  const int64_t count = std::max<int64_t>(1, check_dimension(desc.count, "count"));
  PackSource source{.b = check_matrix(desc.b, k, n, kByteOrFloatTypes, "b"),
                    .scale = check_floats(desc.scale, k, n, kColumnForms, "scale"),
                    .zero_point = check_integers(desc.zero_point, k, n, kColumnForms, "zero_point"),
                    .bias = check_floats(desc.bias, k, n, kColumnForms, "bias")};
  source.quantization = check_quantization(desc.quantization, source.b.type, source.scale,
                                           source.zero_point, kColumnForms, "quantization");
  source.refuses_nan = check_range(desc.refuse_nan, 0, 1, "refuse_nan") == 1;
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
  return source;
}

UnpackTarget describe_unpacking(const gemm8_packed& packed, const gemm8_output& output) {
  const View b = check_matrix(output, packed.k, packed.n, {packed.type, Type::f32}, "b");
  check_data(b, packed.k, packed.n, "b");
  return {b, packed.k == 0 || packed.n == 0 ? 0 : check_matrix_stride(packed, b)};
}

}  // namespace gemm8::detail
