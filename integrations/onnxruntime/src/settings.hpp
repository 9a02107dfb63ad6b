// The provider's options.
#pragma once

#include <cstdint>

namespace gemm8::ort {

struct Settings {
  int32_t threads = 0;                 // the size of the host's pool. 0: gemm8's default
  bool take_all = false;               // even what the host does faster
  bool quantize_activations = false;   // for MatMulNBits of any accuracy level
  int64_t blocked_accuracy_level = 4;  // what the host would give blocked weights in the QDQ form
};

}  // namespace gemm8::ort
