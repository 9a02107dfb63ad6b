// The operators that read packed weights: MUL_MAT, MUL_MAT_ID and GET_ROWS.
#pragma once

#include <ggml.h>

#include <vector>

#include "products.hpp"

namespace gemm8::ggml {

// Whether the node only names memory, so that there is nothing to compute.
bool is_idle(const ggml_tensor& node);
// Whether gemm8 can compute the node, given that its src[0] is in gemm8's buffer.
bool can_compute(const ggml_tensor& node);

// The state of one backend, which ggml uses from one thread at a time.
class Operators {
 public:
  Operators();
  Operators(const Operators&) = delete;  // the context points into itself

  void set_threads(int count);
  void compute(const ggml_tensor& node);

 private:
  // One use of an expert: a row of the input, and the row of the result that it gives.
  struct Use {
    int32_t expert;
    const float* input;
    float* result;
  };

  void multiply(const ggml_tensor& node);
  void multiply_by_experts(const ggml_tensor& node);
  void list_uses(const ggml_tensor& node);

  Context context_;
  Products products_;
  std::vector<Use> uses_;
  std::vector<float> gathered_;
};

}  // namespace gemm8::ggml
