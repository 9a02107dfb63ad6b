// What each method asks of its caller: the register tile, the layout of A, and scratch.
#pragma once

#include <algorithm>

#include "jit/kernel.hpp"

namespace gemm8::detail {

// Every tile width divides this, so only the last strip of a matrix has a column tail.
constexpr int kStripColumns = 64;

constexpr int kMaxTileRows = 6;
constexpr int kAmxTileRows = 16;

// The AVX2 methods take K in slabs. A holds one record for each row of slab 0, then of slab 1, ...
constexpr bool has_slabs(Method method) {
  return method == Method::sign_flip || method == Method::sign_table;
}
constexpr int kSlabQuads = 8;
constexpr int kSlabDepth = kSlabQuads * kQuad;

// With a = A's value as s8, the record of a row and slab for Method::sign_flip.
struct FlipRecord {
  uint8_t magnitudes[kSlabDepth];  // |a|
  uint8_t flips[kSlabDepth];       // what to XOR the weight with: makes it s8, then ~b if a < 0
};

// The same for Method::sign_table.
struct TableRecord {
  uint8_t magnitudes[kSlabDepth];
  int16_t signs[kSlabDepth / 2];  // +1 or -1, as the first of each pair
  uint8_t variants[kSlabQuads];   // kVariantStep * (bit p: the signs in pair p differ)
};
constexpr int kVariantCount = 4;
constexpr int kVariantBytes = kStripColumns * kQuad;
constexpr int kVariantStep = kVariantBytes / 8;  // the address mode multiplies by 8
constexpr int kTableBytes = kSlabQuads * kVariantCount * kVariantBytes;

// For Method::depthwise, a row of A is a pointer per tap to the pixel that it covers, and a panel
// of B has one line per tap, with each weight as an s16 in the low half of 32 bits.
// For the other methods, A is rows of bytes, readable up to a whole depth step.

// The type that a method wants A's bytes in. Changing it shifts the values by 128.
constexpr Type kernel_a_type(Method method, Type a, Type b) {
  if (has_slabs(method)) return Type::s8;
  if (method == Method::vnni) return b == Type::s8 ? Type::u8 : Type::s8;
  return a;
}

struct TileShape {
  int rows;  // a call covers whole tiles, or fewer rows than one
  int columns;
  int depth_step;
};

// The tile for a call with `rows` rows.
constexpr TileShape tile_shape(Isa isa, Method method, int64_t rows) {
  const int lanes = row_of(isa).lanes;
  switch (method) {
    case Method::sign_flip:
    case Method::sign_table:
      return {1, kStripColumns, kSlabDepth};
    case Method::vnni: {
      // 24 or 12 accumulators at most. Fewer rows get more columns, to hide the latency.
      const int height = static_cast<int>(std::min<int64_t>(rows, kMaxTileRows));
      const int vectors = lanes == 16 ? 4 : height == 1 ? 8 : height <= 3 ? 4 : 2;
      return {height, vectors * lanes, kQuad};
    }
    case Method::amx:
      return {2 * kAmxTileRows, 2 * lanes, kPanelDepthStep};
    case Method::pass:
    case Method::depthwise:
      return {1, isa == Isa::portable ? kStripColumns : 4 * lanes, 1};
    case Method::portable:
      break;
  }
  return {1, kStripColumns, kQuad};
}

// One table is read while the next is written.
constexpr int table_scratch_bytes(Method method) {
  return method == Method::sign_table ? 2 * kTableBytes : 0;
}

constexpr int64_t kernel_scratch_bytes(Method method, int64_t rows) {
  constexpr int64_t kSumBytes = 4;
  if (method == Method::amx) return kSumBytes * 4 * kAmxTileRows * kPanelColumns;
  return has_slabs(method) ? table_scratch_bytes(method) + rows * kStripColumns * kSumBytes : 0;
}

}  // namespace gemm8::detail
