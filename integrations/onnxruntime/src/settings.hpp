// The provider's options.
#pragma once

#include <cstdint>

struct OrtSessionOptions;

namespace gemm8::ort {

struct Settings {
  int32_t threads = 1;                 // the size of the host's pool
  bool take_all = false;               // even what the host does faster
  bool quantize_activations = false;   // for MatMulNBits of any accuracy level
  int64_t blocked_accuracy_level = 4;  // what the host would give blocked weights in the QDQ form
};

// Throws if an option has a bad value.
Settings read_settings(const OrtSessionOptions* options);

}  // namespace gemm8::ort
