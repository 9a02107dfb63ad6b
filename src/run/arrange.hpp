// Rows of A's bytes, laid out as the methods want them (jit/tiles.hpp).
#pragma once

#include "jit/tiles.hpp"
#include "src/view.hpp"

namespace gemm8::detail {

// A few rows of one block of K.
struct Chunk {
  View bytes;  // with contiguous rows, which may end at a guard page
  int64_t rows;
  int64_t depth;
  int32_t* sums;  // for each row, the sum of its values as the kernel finds them is added here
};

void add_row_sums(const Chunk& chunk);

// Copies as `type`, with zeros up to a multiple of 64; in place too. Leaves the sums to
// add_row_sums.
void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride);

// For an AVX2 method, in a block of `block_rows`. What the kernel's sums will lack for weights of
// `b_type` is added to `terms`.
void write_records(const Chunk& chunk, Method method, Type b_type, std::byte* block,
                   int64_t first_row, int64_t block_rows, int32_t* terms);

}  // namespace gemm8::detail
