// Fills a tensor with random values. They depend on its sizes, but not on its strides or the host.
#pragma once

#include "bench/common/fill.hpp"
#include "bench/common/random.hpp"
#include "bench/driver/data/tensor.hpp"

namespace gemm8::driver {

using bench::Fill;
using bench::Key;

struct Draw {
  enum class Lines : uint8_t { none, rows, columns };

  // The values lie in [low, high], cut to the type. If the two are equal, that is the value.
  double low = 0;
  double high = 0;
  Fill fill = Fill::full;
  // Lines that share a scale. Floats get a gain for each.
  Lines lines = Lines::none;
  // All but this share of the integers are `rest`.
  double density = 1;
  int32_t rest = 0;
  bool leans_up = false;  // the first line of s8 values is mirrored if its mean is in the low half
  bool avoids_zero = false;
  bool has_signs = false;     // an eighth of the values, but never a row's first, are negated
  bool has_specials = false;  // with Fill::extreme

  static Draw constant(double value) { return {.low = value, .high = value}; }
};

void fill(const Tensor& tensor, const Draw& draw, Key key);

}  // namespace gemm8::driver
