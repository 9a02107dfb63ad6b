// The speed of one implementation over another's, on a machine whose speed wanders.
#pragma once

#include "bench/driver/timing.hpp"

namespace gemm8::driver {

// Above 1, the subject is the faster. Over the trials: their median, and their quartiles.
struct Ratio {
  double median = 0, low = 0, high = 0;
};

struct Comparison {
  Ratio ratio;
  double seconds = 0;  // the subject's best call
};

// A ratio below `least` is measured further before it is believed.
Comparison compare(Problem& problem, const gemm8_context& context, const Implementation& subject,
                   const Implementation& baseline, const Timing& timing, double least);

}  // namespace gemm8::driver
