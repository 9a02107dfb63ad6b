// pack_panels for CPUs with AVX2.
#pragma once

#include "src/base/view.hpp"

namespace gemm8::detail {

// Adds to `column_sums`, unless that is null.
void pack_panels_with_avx2(const View& b, int64_t k, int64_t n, std::byte* panels,
                           int32_t* column_sums);

// For a B whose rows or columns are contiguous.
void pack_panels_with_avx512(const View& b, int64_t k, int64_t n, std::byte* panels,
                             int32_t* column_sums);

}  // namespace gemm8::detail
