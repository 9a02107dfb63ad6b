// Packed weights as the rest of the library sees them, whether in memory or mapped from a file.
#pragma once

#include <memory>

#include "src/base/types.hpp"

struct gemm8_packed {
  int64_t k = 0;
  int64_t n = 0;
  int64_t count = 0;
  gemm8::detail::Type type = gemm8::detail::Type::none;

  // Each matrix has padded_n() / 16 panels of panel_bytes(k), and padded_n() values in each array.
  const std::byte* panels = nullptr;
  const int32_t* column_sums = nullptr;
  const float* scales = nullptr;  // these three may be null
  const int32_t* zero_points = nullptr;
  const float* bias = nullptr;

  // The whole image, which the pointers above lie in, and what keeps it alive.
  const std::byte* image = nullptr;
  size_t image_bytes = 0;
  std::shared_ptr<const void> storage;

  int64_t padded_n() const { return gemm8::detail::round_up(n, gemm8::detail::kPanelColumns); }
  int64_t matrix_bytes() const {
    return padded_n() / gemm8::detail::kPanelColumns * gemm8::detail::panel_bytes(k);
  }
};
