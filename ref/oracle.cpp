#include "ref/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ref/epilogue.hpp"
#include "ref/quantize.hpp"

namespace gemm8::ref {
namespace {

template <class T>
Grid grid_over(const std::vector<T>& values, gemm8_type type, int64_t row_stride,
               int64_t column_stride) {
  constexpr int64_t kSize = sizeof(T);
  return {reinterpret_cast<const std::byte*>(values.data()), type, row_stride * kSize,
          column_stride * kSize};
}

// The scale of each row of A, or NaN where the row holds a value that is not finite.
std::vector<float> scales_that_propagate_nan(const gemm8_matmul_desc& desc, const Grid& a,
                                             const Quantized& quantized) {
  std::vector<float> scales(desc.m), row(desc.k);
  for (int64_t i = 0; i < desc.m; ++i) {
    a.read(i, 0, desc.k, row.data());
    const bool is_finite = std::ranges::all_of(row, [](float x) { return std::isfinite(x); });
    scales[i] = is_finite ? quantized.scales[quantized.form == GEMM8_PER_ROW ? i : 0] : NAN;
  }
  return scales;
}

Verdict check_member(const gemm8_matmul_desc& desc, const Locator& locator, Product& product) {
  Source source{.rows = desc.m,
                .columns = desc.n,
                .product = &product,
                .a_scale = locator.floats(desc.a_scale),
                .a_zero_point = locator.integers(desc.a_zero_point),
                .b_scale = locator.floats(desc.b_scale),
                .b_zero_point = locator.integers(desc.b_zero_point)};
  Grid a = locator.matrix(desc.a, desc.k);
  Quantized quantized;
  if (!is_integer(desc.a.type)) {
    quantized =
        quantize(desc.m, desc.k, a, desc.a_quantization, source.a_scale, source.a_zero_point);
    const int64_t step = quantized.form == GEMM8_PER_ROW ? 1 : 0;
    if (desc.propagate_nan != 0) quantized.scales = scales_that_propagate_nan(desc, a, quantized);
    a = grid_over(quantized.bytes, quantized.type, desc.k, 1);
    source.a_scale = grid_over(quantized.scales, GEMM8_F32, desc.propagate_nan != 0 ? 1 : step, 0);
    source.a_zero_point = grid_over(quantized.zero_points, GEMM8_S32, step, 0);
  }
  product.multiply(desc.m, desc.n, desc.k, a, locator.matrix(desc.b, desc.n));
  return check_epilogue(source, desc.epilogue, desc.c, locator);
}

int64_t or_one(int64_t value) { return value == 0 ? 1 : value; }

// One direction of a convolution.
struct Axis {
  int64_t size, kernel, stride, dilation, pad_before, pad_after;

  int64_t outputs() const {
    const int64_t room = size + pad_before + pad_after - (kernel - 1) * or_one(dilation) - 1;
    return room < 0 ? 0 : room / or_one(stride) + 1;
  }
  // Negative in the padding.
  int64_t input_at(int64_t output, int64_t tap) const {
    const int64_t at = output * or_one(stride) + tap * or_one(dilation) - pad_before;
    return at < size ? at : -1;
  }
};

// A row for each output pixel, with the values under the kernel in the order of a filter.
std::vector<int32_t> gather_patches(int64_t images, const Axis& y, const Axis& x, int64_t channels,
                                    const Grid& input, int32_t zero_point) {
  const int64_t pixels = y.outputs() * x.outputs();
  const int64_t taps = y.kernel * x.kernel;
  std::vector<int32_t> patches(images * pixels * taps * channels, zero_point);
  for (int64_t row = 0; row < images * pixels; ++row) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t iy = y.input_at(row % pixels / x.outputs(), tap / x.kernel);
      const int64_t ix = x.input_at(row % x.outputs(), tap % x.kernel);
      if (iy < 0 || ix < 0) continue;
      input.read((row / pixels * y.size + iy) * x.size + ix, 0, channels,
                 patches.data() + (row * taps + tap) * channels);
    }
  }
  return patches;
}

}  // namespace

Verdict& Verdict::operator+=(const Verdict& other) {
  elements += other.elements;
  wrong += other.wrong;
  pinned += other.pinned;
  const auto place = [](const Mismatch& at) { return std::tie(at.batch, at.row, at.column); };
  if (other.first_wrong && (!first_wrong || place(*other.first_wrong) < place(*first_wrong))) {
    first_wrong = other.first_wrong;
  }
  return *this;
}

Oracle::Oracle() : product_(std::make_unique<Product>()) {}
Oracle::~Oracle() = default;

Verdict Oracle::check(const gemm8_matmul_desc& desc, const void* before) {
  int64_t members = desc.m > 0 && desc.n > 0 ? 1 : 0;
  for (int32_t d = 0; d < desc.batch_rank; ++d) members *= desc.batch_dims[d];
  Verdict total;
  std::vector<int64_t> index(desc.batch_rank);
  for (int64_t member = 0; member < members; ++member) {
    int64_t rest = member;
    for (int32_t d = desc.batch_rank - 1; d >= 0; --d) {
      index[d] = rest % desc.batch_dims[d];
      rest /= desc.batch_dims[d];
    }
    Verdict verdict = check_member(desc, {index, desc.n, desc.c.data, before}, *product_);
    if (verdict.first_wrong) verdict.first_wrong->batch = member;
    total += verdict;
  }
  return total;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): one of three overloads.
Verdict Oracle::check(const gemm8_elementwise_desc& desc, const void* before) {
  const Locator locator{{}, desc.n, desc.output.data, before};
  const Source source{.rows = desc.m,
                      .columns = desc.n,
                      .input = locator.matrix(desc.input, desc.n),
                      .a_scale = locator.floats(desc.scale),
                      .a_zero_point = locator.integers(desc.zero_point)};
  return check_epilogue(source, desc.epilogue, desc.output, locator);
}

Verdict Oracle::check(const gemm8_convolution_desc& desc, const void* before) {
  const Axis y{desc.height,          desc.kernel_height, desc.stride_height,
               desc.dilation_height, desc.pad_top,       desc.pad_bottom};
  const Axis x{desc.width,          desc.kernel_width, desc.stride_width,
               desc.dilation_width, desc.pad_left,     desc.pad_right};
  const int64_t groups = or_one(desc.groups);
  const int64_t channels = desc.in_channels / groups;
  const int64_t m = desc.batch * y.outputs() * x.outputs();
  const int64_t n = desc.out_channels / groups;
  const int64_t k = y.kernel * x.kernel * channels;
  const Locator locator{{}, desc.out_channels, desc.output.data, before};
  const Grid input = locator.matrix(desc.input, desc.in_channels);
  const Grid filter = locator.matrix({desc.filter, desc.filter_type}, k).transposed();
  const Grid zero_point = locator.integers(desc.input_zero_point);

  Verdict total;
  for (int64_t group = 0; group < groups && m > 0; ++group) {
    const std::vector<int32_t> patches =
        gather_patches(desc.batch, y, x, channels, input.from_column(group * channels),
                       zero_point.at<int32_t>(0, 0));
    product_->multiply(m, n, k, grid_over(patches, GEMM8_S32, k, 1), filter.from_column(group * n));
    const Source source{
        .rows = m,
        .columns = n,
        .first_column = group * n,
        .product = product_.get(),
        .a_scale = locator.floats(desc.input_scale),
        .a_zero_point = zero_point,
        .b_scale = locator.floats(desc.filter_scale).from_column(group * n),
        .b_zero_point = locator.integers(desc.filter_zero_point).from_column(group * n)};
    total += check_epilogue(source, desc.epilogue, desc.output, locator);
  }
  return total;
}

}  // namespace gemm8::ref
