// Where things lie in one task's share of the workspace. Every size follows from the blocks.
#pragma once

#include "jit/tiles.hpp"
#include "src/plan/schedule.hpp"

namespace gemm8::detail {

// The type that a method wants A's bytes in. Changing it shifts the values by 128.
constexpr Type kernel_a_type(Method method, Type a, Type b) {
  if (has_slabs(method)) return Type::s8;
  if (method == Method::vnni) return b == Type::s8 ? Type::u8 : Type::s8;
  return a;
}

// Whether A's rows are bytes in the caller's memory, and whether a kernel can read them there.
bool has_plain_rows(const Problem& problem);
bool reads_a_in_place(const Problem& problem, const Schedule& schedule);
// Whether the zero points, the offsets or K could take a sum past 32 bits.
bool may_be_wide(const Problem& problem);

// Rows of bytes, with strides that keep neighbours out of each other's cache sets.
constexpr int64_t padded_row_bytes(int64_t bytes) { return round_up(bytes, 64) | 64; }

constexpr int kRowArrays = 5;     // see run/input.hpp
constexpr int kWideDepth = 1024;  // the wide path's block of K

// Byte offsets, each a multiple of 64.
struct ScratchLayout {
  int64_t kernel;
  int64_t row_arrays;
  int64_t a_block;
  int64_t a_chunk;
  int64_t a_floats;  // a chunk of a float A whose columns are not adjacent
  int64_t pad_pixel;
  int64_t b_block;
  int64_t tap_weights;
  int64_t column_sums;  // two arrays: over all K blocks so far, and over the latest
  int64_t partial_sums;
  int64_t staged;  // a block for each staged operand
  int64_t wide;
  int64_t bytes;

  int64_t sums_stride;  // of a row of 32-bit values, in partial_sums and staged
};

ScratchLayout make_scratch_layout(const Problem& problem, const Schedule& schedule);

}  // namespace gemm8::detail
