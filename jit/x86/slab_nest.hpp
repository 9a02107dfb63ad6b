// Exact products on AVX2. They take K in slabs of 32 values, so that the part of B in use stays in
// L1. A is laid out as one record for each row of slab 0, then for each row of slab 1, and so on.
#pragma once

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

// KernelKey::variant is the number of lines that a row prefetches in a slab, from each panel of the
// next strip.
void emit_sign_flip(Assembler& assembler);
// With a Factors::depth of 0, it runs the epilogue on Factors::partial.
void emit_sign_table(Assembler& assembler);

namespace slabs {

constexpr int kSlabQuads = 8;
constexpr int kSlabDepth = kSlabQuads * kQuad;
constexpr int kSlabDepthStep = 2 * kQuad;  // where the last slab may stop

// In both records, a is the value of A as s8.
struct FlipRecord {
  uint8_t magnitudes[kSlabDepth];  // |a|
  uint8_t flips[kSlabDepth];       // what to XOR the weight with: makes it s8, then ~b if a < 0
};

struct TableRecord {
  uint8_t magnitudes[kSlabDepth];
  int16_t signs[kSlabDepth / 2];  // +1 or -1, as the first of each pair
  uint8_t variants[kSlabQuads];   // kVariantStep * (bit p: the signs in pair p differ)
};
constexpr int kVariantCount = 4;
constexpr int kVariantBytes = kStripColumns * kQuad;
constexpr int kVariantStep = kVariantBytes / 8;  // the address mode multiplies by 8
constexpr int kTableBytes = kSlabQuads * kVariantCount * kVariantBytes;

// Scratch holds the tables, of which one is read while the next is written, and then the sums of a
// strip for each row.
constexpr int table_scratch_bytes(bool has_table) { return has_table ? 2 * kTableBytes : 0; }
constexpr int64_t kStripSumBytes = kStripColumns * int64_t{sizeof(int32_t)};

}  // namespace slabs

}  // namespace gemm8::detail::jit
