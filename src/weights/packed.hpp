// Packed weights as the rest of the library sees them, whether in memory or mapped from a file.
#pragma once

#include <memory>

#include "src/base/group_format.hpp"

namespace gemm8::detail {

struct GgufType;

// All empty for weights with no scales along K.
struct Grouping {
  GroupFormat format;
  int64_t k_group = 0;  // a multiple of the span. Each span has a copy of its group's scale
  const GgufType* gguf = nullptr;
  bool is_reordered = false;  // the rows are sorted by their groups

  bool operator==(const Grouping&) const = default;
};

}  // namespace gemm8::detail

struct gemm8_packed {
  int64_t k = 0;
  int64_t n = 0;
  int64_t count = 0;
  gemm8::detail::Type type = gemm8::detail::Type::none;
  gemm8::detail::Grouping grouping;

  // Each matrix has padded_n() / 16 panels of panel_size(), and padded_n() values in each array.
  const std::byte* panels = nullptr;
  const int32_t* column_sums = nullptr;  // null for grouped weights
  const float* scales = nullptr;         // these three may be null
  const int32_t* zero_points = nullptr;
  const float* bias = nullptr;
  const int32_t* row_order = nullptr;  // if reordered: the row of B at each of the k places

  // The whole image, which the pointers above lie in, and what keeps it alive.
  const std::byte* image = nullptr;
  size_t image_bytes = 0;
  std::shared_ptr<const void> storage;

  int64_t padded_n() const { return gemm8::detail::round_up(n, gemm8::detail::kPanelColumns); }
  int64_t panel_size() const {
    return grouping.format ? grouping.format.panel_bytes(k) : gemm8::detail::panel_bytes(k);
  }
  int64_t matrix_bytes() const { return padded_n() / gemm8::detail::kPanelColumns * panel_size(); }
  const std::byte* panel_of(int64_t matrix, int64_t column) const {
    return panels + matrix * matrix_bytes() + column / gemm8::detail::kPanelColumns * panel_size();
  }
};
