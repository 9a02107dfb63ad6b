// The buffer type that packs weights as they are loaded.
#pragma once

#include <ggml-backend-impl.h>

namespace gemm8::ggml {

// It has no is_host: another backend would then read packed bytes as ggml's blocks.
extern const ggml_backend_buffer_type_i kBufferType;

inline bool is_ours(ggml_backend_buffer_type_t type) {
  return type->iface.alloc_buffer == kBufferType.alloc_buffer;
}

}  // namespace gemm8::ggml
