// Products whose tile stays in registers over all of K. A is read four bytes at a time, and a panel
// of B has a line of 16 columns for each such step.
#pragma once

#include <bit>

#include "src/kernels/contract.hpp"

namespace gemm8::detail::jit {

// Rows of A and panels of B share the registers for addresses.
constexpr int most_tile_rows(int panels) { return 10 - panels; }
constexpr int kMostTileRows = most_tile_rows(1);

// Which lines of B are asked for before they are needed.
enum class Prefetch : uint8_t {
  near,  // a few lines ahead, into L1
  near_into_l2,
  none,
  // For a B that has to be fetched from afar. Only the first tile on a strip of B would wait for
  // it, while the bus would idle under the others. So each prefetches a share of what comes next:
  next_strip,
  onward,  // the lines after the last step, in the same panels
};

// The tiles that it takes to prefetch a strip, at one line of each panel in a round of the loop.
constexpr int kPrefetchingTiles = 4;

enum class RowForm : uint8_t {
  strided,
  // Factors::a holds a pointer for each row. A row is Factors::segment_count runs of
  // Factors::depth steps, at the offsets in Factors::segments.
  segments,
  // Likewise, but a run has a byte for each lane, and a column is multiplied only by those of its
  // own part: 4 columns by 4 bytes in one step, or 8 by 8 in two. B is in the order of lane_of().
  parts_of_4,
  parts_of_8,
};

// One load repeats a run across the vector, so the lanes take its quads in turns. A column goes to
// a lane that has its own quad in step 0, and to one that has the other quad of its part in step 1.
constexpr int lane_of(int column, int step, int lanes) {
  return column % kQuad * (lanes / kQuad) + (column / kQuad ^ step);
}

// KernelKey::variant.
struct TileVariant {
  Prefetch prefetch : 3;
  bool has_few_tiles : 1;  // so each step prefetches from afar, and none from near
  RowForm row_form : 2;
  bool goes_along_rows : 1;  // through all the columns, before the next rows
  bool prefetches_c : 1;

  uint8_t bits() const { return std::bit_cast<uint8_t>(*this); }
};

// B is packed, and A is bytes of the sign that B lacks.
void emit_vnni(Assembler& assembler);

// A is bytes. A panel of B starts with a line of s32 that the sums start from. Each step then has
// two lines: |b|, with b the weight as s8, and what to XOR the byte of A with.
void emit_sign_mirror(Assembler& assembler);

// Both sides are pairs of s16.
void emit_word_products(Assembler& assembler);

}  // namespace gemm8::detail::jit
