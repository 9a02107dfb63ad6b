// The one-line product, the descriptor form, and the elementwise pass.
#include "src/api/call.hpp"
#include "src/problem/validate.hpp"

using namespace gemm8::detail;

namespace {

struct Strides {
  int64_t row, column;
};

// Here 0 is no default, and the message has the BLAS name.
Strides check_leading_dimension(int64_t ld, bool by_rows, int64_t rows, int64_t columns,
                                const char* name) {
  const int64_t lines = by_rows ? rows : columns;
  const int64_t length = by_rows ? columns : rows;
  if (lines <= 1 || length == 0) {
    ld = std::max<int64_t>(length, 1);
  } else {
    check_range(ld, length, (int64_t{1} << 54) / lines, name);
  }
  return by_rows ? Strides{ld, 1} : Strides{1, ld};
}

gemm8_operand zero_point(const int32_t& value) {
  return value == 0 ? gemm8_operand{} : gemm8_operand{.data = &value, .form = GEMM8_SCALAR};
}

}  // namespace

gemm8_status gemm8_gemm(gemm8_layout layout, gemm8_transpose trans_a, gemm8_transpose trans_b,
                        int64_t m, int64_t n, int64_t k, gemm8_type a_type, const void* a,
                        int64_t lda, int32_t a_zero_point, gemm8_type b_type, const void* b,
                        int64_t ldb, int32_t b_zero_point, int32_t* c, int64_t ldc) {
  return guarded([&] {
    check_range(layout, GEMM8_ROW_MAJOR, GEMM8_COL_MAJOR, "layout");
    check_range(trans_a, GEMM8_NO_TRANS, GEMM8_TRANS, "trans_a");
    check_range(trans_b, GEMM8_NO_TRANS, GEMM8_TRANS, "trans_b");
    check_type(a_type, kByteTypes, "a_type");
    check_type(b_type, kByteTypes, "b_type");
    check_dimension(m, "m");
    check_dimension(n, "n");
    check_dimension(k, "k");
    const Strides in_a = check_leading_dimension(lda, layout == trans_a, m, k, "lda");
    const Strides in_b = check_leading_dimension(ldb, layout == trans_b, k, n, "ldb");
    const Strides in_c = check_leading_dimension(ldc, layout == GEMM8_ROW_MAJOR, m, n, "ldc");
    const gemm8_matmul_desc desc{.size = sizeof desc,
                                 .m = m,
                                 .n = n,
                                 .k = k,
                                 .a = {a, a_type, in_a.row, in_a.column},
                                 .b = {b, b_type, in_b.row, in_b.column},
                                 .c = {c, GEMM8_S32, in_c.row, in_c.column},
                                 .a_zero_point = zero_point(a_zero_point),
                                 .b_zero_point = zero_point(b_zero_point)};
    Problem problem;
    describe(desc, problem);
    run_logged(desc, [&] { solve(problem, nullptr); });
  });
}

gemm8_status gemm8_matmul(const gemm8_matmul_desc* desc, const gemm8_context* context) {
  return run_entry(desc, context);
}

gemm8_status gemm8_matmul_workspace_size(const gemm8_matmul_desc* desc,
                                         const gemm8_context* context, size_t* bytes) {
  return workspace_size_entry(desc, context, bytes);
}

gemm8_status gemm8_matmul_kernels(const gemm8_matmul_desc* desc, gemm8_isa isa,
                                  gemm8_kernel_visitor visit, void* user_data) {
  return kernels_entry(desc, isa, visit, user_data);
}

gemm8_status gemm8_elementwise(const gemm8_elementwise_desc* desc, const gemm8_context* context) {
  return run_entry(desc, context);
}

gemm8_status gemm8_elementwise_workspace_size(const gemm8_elementwise_desc* desc,
                                              const gemm8_context* context, size_t* bytes) {
  return workspace_size_entry(desc, context, bytes);
}

gemm8_status gemm8_elementwise_kernels(const gemm8_elementwise_desc* desc, gemm8_isa isa,
                                       gemm8_kernel_visitor visit, void* user_data) {
  return kernels_entry(desc, isa, visit, user_data);
}
