// Products by descriptor, and the elementwise pass.
#include "src/api/call.hpp"
#include "src/problem/validate.hpp"

using namespace gemm8::detail;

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
