// A small product for each kernel family, with a context that demands that family.
#pragma once

#include <string>
#include <vector>

#include "tests/support/product.hpp"

namespace gemm8::test {

enum class Storage { packed, by_rows, by_columns };

struct FamilyCase {
  std::string name;
  Shape shape;  // k is a multiple of 64
  gemm8_context context;
  Storage b = Storage::packed;
};

// `context` with the smallest caches that it takes, so that small shapes have several blocks.
gemm8_context with_tiny_caches(gemm8_context context);

// `context` with a demand for a family. `name` must outlive it.
gemm8_context with_family(gemm8_context context, const char* name);

// The families whose best form is for `isa`, which leaves out those that it inherits.
std::vector<const char*> families_of(gemm8_isa isa);

// For each of those that takes any product, a case with K in one block and one with K in several.
std::vector<FamilyCase> family_cases(const gemm8_context& context);

}  // namespace gemm8::test
