// Rewrites a complete layer so that it runs faster. Only roundings of floats change.
#pragma once

#include "layer.hpp"

namespace gemm8::ort {

void simplify(Layer& layer);

}  // namespace gemm8::ort
