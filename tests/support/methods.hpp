// Finds a problem for each way in which an ISA multiplies. The library's thresholds are its own
// business, so they are searched for, through gemm8_get_last_call().
#pragma once

#include <string>
#include <vector>

#include "tests/support/product.hpp"

namespace gemm8::test {

enum class Storage { packed, by_rows, by_columns };

struct Method {
  std::string name;
  Shape shape;  // k is a multiple of 64
  gemm8_context context;
  Storage b = Storage::packed;
};

// `context` with the smallest caches that it takes, so that small shapes have several blocks.
gemm8_context with_tiny_caches(gemm8_context context);

// For each dot step that the ISA has for a packed B, a small problem with K in one block and
// another with K in several. Throws if one cannot be found.
std::vector<Method> find_methods(const gemm8_context& context);

}  // namespace gemm8::test
