// What each method asks of its caller: the register tile, the layout of A, and scratch.
#pragma once

#include <algorithm>

#include "src/kernels/contract.hpp"

namespace gemm8::detail {

// Every tile width divides this, so only the last strip of a matrix has a column tail.
constexpr int kStripColumns = 64;

constexpr int kMaxTileRows = 6;
constexpr int kPassTileRows = 3;  // which share each load of a scale or a bias
constexpr int kAmxTileRows = 16;
constexpr int kMostUnpackedRows = 2;  // with more, packing a plain B is as fast

// These two take K in slabs. A holds one record for each row of slab 0, then of slab 1, ...
constexpr bool has_slabs(Method method) {
  return method == Method::sign_flip || method == Method::sign_table;
}
constexpr int kSlabQuads = 8;
constexpr int kSlabDepth = kSlabQuads * kQuad;
constexpr int kSlabDepthStep = 2 * kQuad;  // where the last slab may stop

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

// For Method::sign_mirror, a panel of B starts with a line of s32 that the sums start from. Each
// quad then has two lines: |b|, with b the weight as s8, and what to XOR A's byte with.
constexpr int kMirrorTileRows = 4;

// For Method::depthwise, a row of A is a pointer per tap to the pixel that it covers, and a panel
// of B has one line per tap, with each weight as an s16 in the low half of 32 bits.

// For Method::unpacked, A is rows of s16, less the zero point and padded with zeros to 16 values.
// For the other methods, A is rows of bytes, readable up to a whole depth step.

// 0 for the methods that read packed B as it is.
constexpr int64_t derived_panel_bytes(Method method, int64_t k) {
  if (method == Method::sign_mirror) return (1 + 2 * ceil_div(k, kQuad)) * kLineBytes;
  return method == Method::depthwise ? k * kLineBytes : 0;
}

// The type that a method wants A's bytes in. Changing it shifts the values by 128.
constexpr Type kernel_a_type(Method method, Type a, Type b) {
  if (has_slabs(method)) return Type::s8;
  if (method == Method::vnni) return b == Type::s8 ? Type::u8 : Type::s8;
  return a;
}

// The AVX2 methods take B as s8 too, and leave it to a term for each row to make up for that.
constexpr bool shifts_b(Method method, Type b) {
  return b == Type::u8 && (has_slabs(method) || method == Method::sign_mirror);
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
      return {1, kStripColumns, kSlabDepthStep};
    case Method::sign_mirror:
      return {static_cast<int>(std::min<int64_t>(rows, kMirrorTileRows)), kPanelColumns, kQuad};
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
    case Method::unpacked: {
      if (isa == Isa::portable) return {1, kStripColumns, 1};
      const int64_t most = method == Method::pass ? kPassTileRows : 1;
      return {static_cast<int>(std::min(rows, most)), 4 * lanes, 1};
    }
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
