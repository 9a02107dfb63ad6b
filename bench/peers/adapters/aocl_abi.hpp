// The binary interface of AOCL-BLAS 5.3's aocl_gemm functions. The package has no headers, and the
// layout changes between releases, so scripts/setup pins the release and every result is checked.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gemm8::peers::aocl {

enum class Step : int32_t { activation = 2, bias = 3, scale = 4, matrix_add = 5 };
enum class Function : int32_t { relu = 0, gelu_tanh = 2, clip = 4 };

// In these three, a storage type of 0 is f32.
struct Scale {
  bool is_power_of_2;
  const void* scale;
  const void* unused;
  const void* zero_point;
  int64_t scale_count, zero_point_count;
  int32_t storage[2];
};
struct Bias {
  const void* values;
  int32_t storage;
};
struct Matrix {
  const void* values;
  const void* scale;
  int64_t scale_count, row_stride;
  int32_t storage;
};

struct Activation {
  bool is_power_of_2;
  const void* scale;
  int64_t scale_count;
  const void* alpha;
  const void* beta;
  Function function;
};

// Each step takes the next element from the array of its kind.
struct PostOps {
  const Scale* scales;
  const Activation* activations;
  const Bias* biases;
  const Matrix* added_matrices;
  const Matrix* multiplied_matrices;
  int64_t step_count;
  const Step* steps;
  const void* pre_ops;
  const void* group_ops;
  int64_t activation_count;
};

// A format is 'n' for a matrix as it is, or 'r' for a reordered one.
using Product = void(char order, char transpose_a, char transpose_b, int64_t m, int64_t n,
                     int64_t k, int32_t alpha, const void* a, int64_t lda, char a_format,
                     const void* b, int64_t ldb, char b_format, int32_t beta, void* c, int64_t ldc,
                     const PostOps* post_ops);
using Pass = void(char order, char transpose_in, char transpose_out, int64_t m, int64_t n,
                  const void* in, int64_t ld_in, void* out, int64_t ld_out,
                  const PostOps* post_ops);

extern "C" {
Product aocl_gemm_u8s8s32of32, aocl_gemm_u8s8s32os32, aocl_gemm_u8s8s32os8, aocl_gemm_u8s8s32ou8;
Pass aocl_gemm_eltwise_ops_f32of32, aocl_gemm_eltwise_ops_f32os32, aocl_gemm_eltwise_ops_f32os8,
    aocl_gemm_eltwise_ops_f32ou8;
size_t aocl_get_reorder_buf_size_u8s8s32os32(char order, char transpose, char matrix, int64_t k,
                                             int64_t n);
void aocl_reorder_u8s8s32os32(char order, char transpose, char matrix, const void* from, void* to,
                              int64_t k, int64_t n, int64_t ld);
void bli_thread_set_num_threads(int64_t threads);
const char* bli_info_get_version_str();
}

}  // namespace gemm8::peers::aocl
