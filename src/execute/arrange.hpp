// Rows of A's bytes, laid out as the methods want them (src/kernels/tiles.hpp).
#pragma once

#include "src/base/view.hpp"
#include "src/kernels/tiles.hpp"

namespace gemm8::detail {

// A few rows of one block of K.
struct Chunk {
  View bytes;  // with contiguous rows, which may end at a guard page
  int64_t rows;
  int64_t depth;  // above 0
};

void add_row_sums(const Chunk& chunk, int32_t* sums);

// Adds zeros up to a multiple of 64, and copies as `type`; in place too.
void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride);

// As s16, less each row's zero point, with zeros up to a multiple of 16. Needs AVX2.
void widen_rows(const Chunk& chunk, const int32_t* zero_points, std::byte* to, int64_t to_stride);

// For a method with slabs, in a block of `block_rows`. What the kernel's sums will lack, with both
// sides taken as s8, is added to `terms`.
void write_records(const Chunk& chunk, Method method, Type b_type, std::byte* block,
                   int64_t first_row, int64_t block_rows, int32_t* terms);

}  // namespace gemm8::detail
