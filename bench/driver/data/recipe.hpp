// Chooses how each operand of a case is drawn, so that the result depends on all of them: values
// reach the curved part of each activation and both clip bounds, and seldom saturate.
//
// It works with typical magnitudes alone, in arithmetic that IEEE 754 defines to the bit.
#pragma once

#include <optional>

#include "bench/driver/data/draw.hpp"

namespace gemm8::driver {

struct Recipe {
  struct Factor {
    Draw values, scale, zero_point;
  };
  struct Step {
    Draw operand, operand2;
  };

  Factor a, b;
  Draw offset, bias;
  std::vector<Step> post_ops;
  Draw c_scale, c_zero_point;
  std::optional<Draw> old_c;  // if the case reads C, or fixes its content
  gemm8_type old_c_type = 0;
  // The case itself, whatever the data, makes most of the result zero, clipped or saturated.
  bool is_degenerate = false;
};

Recipe recipe_for(const Case& c, Fill fill, Key key);

}  // namespace gemm8::driver
