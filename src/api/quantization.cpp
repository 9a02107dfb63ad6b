// The entry that finds scales and zero points.
#include "src/api/guarded.hpp"
#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/host/execution.hpp"
#include "src/problem/arguments.hpp"
#include "src/quantize/range.hpp"

using namespace gemm8::detail;

gemm8_status gemm8_find_quantization(int64_t m, int64_t n, const gemm8_matrix* input,
                                     gemm8_range range, gemm8_form form, float* scales,
                                     int32_t* zero_points) {
  return guarded([&] {
    check_dimension(m, "m");
    check_dimension(n, "n");
    View values = check_matrix(check_pointer(input, "input"), m, n, kFloatTypes, "input");
    check_data(values, m, n, "input");
    check_range(range, GEMM8_RANGE_SYMMETRIC, GEMM8_RANGE_ASYMMETRIC, "range");
    const Form shape = form == 0 ? Form::scalar : check_form(form, kVectorForms, "form");
    if (shape == Form::column) {
      values = transposed(values);
      std::swap(m, n);
    }
    if (scales == nullptr && (shape == Form::scalar || m > 0)) {
      fail(GEMM8_INVALID_ARGUMENT, "scales is NULL");
    }
    if (shape != Form::scalar) {
      find_row_quantizers(values, m, n, range, default_isa(), scales, zero_points);
      return;
    }
    const Quantizer found = find_quantizer(values, m, n, range, default_isa());
    store(scales, found.scale);
    if (zero_points != nullptr) store(zero_points, found.zero_point);
  });
}
