// Exceptions end here, since ggml's callers may be C.
#pragma once

#include <ggml-impl.h>

#include <exception>

namespace gemm8::ggml {

template <class Work>
ggml_status status_of(const ggml_tensor& tensor, Work&& work) {
  try {
    work();
    return GGML_STATUS_SUCCESS;
  } catch (const std::exception& error) {
    GGML_LOG_ERROR("gemm8: %s '%s': %s\n", ggml_op_desc(&tensor), tensor.name, error.what());
    return GGML_STATUS_FAILED;
  }
}

// For the entries to which ggml gives no way to fail.
template <class Work>
auto or_abort(Work&& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    GGML_ABORT("gemm8: %s", error.what());
  }
}

}  // namespace gemm8::ggml
