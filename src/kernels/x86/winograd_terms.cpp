#include "src/kernels/x86/winograd_terms.hpp"

namespace gemm8::detail::winograd {
namespace {

// Of the pieces that have each term.
std::array<int, kSide> count_terms(std::span<const Piece> pieces) {
  std::array<int, kSide> counts{};
  for (const Piece& piece : pieces) {
    for (int term = 0; term < kSide; ++term) counts[term] += piece.has_term(term) ? 1 : 0;
  }
  return counts;
}

// A piece has a term for each of its taps, and three more.
int total_terms(const Window& window) {
  return static_cast<int>(window.taps + (kOutputSide - 1) * std::ssize(pieces_of(window)));
}

// A line between the terms keeps them out of each other's cache sets.
int64_t gap_after(int64_t slot_bytes) {
  return slot_bytes % (4 * kLineBytes) == 0 ? kLineBytes : 0;
}

}  // namespace

bool can_be_cut(const Window& window) {
  return window.dilation == 1 && window.stride <= 2 && window.taps <= kTaps * kMostPieces;
}

FixedVector<Piece, kMostPieces> pieces_of(const Window& window) {
  const auto stride = static_cast<int>(window.stride);
  FixedVector<Piece, kMostPieces> pieces;
  for (int phase = 0; phase < stride; ++phase) {
    for (int tap = phase; tap < window.taps; tap += kTaps * stride) {
      const bool is_alone = tap + stride >= window.taps;
      pieces.push_back({is_alone ? tap - stride : tap, !is_alone, tap + 2 * stride < window.taps});
    }
  }
  return pieces;
}

int slot_count(const Patches& patches) {
  return total_terms(patches.vertical) * total_terms(patches.horizontal);
}

int64_t SlotMap::bytes(const Patches& patches, int64_t slot_bytes) {
  return (slot_count(patches) + 1) * slot_bytes + kTerms * gap_after(slot_bytes);
}

SlotMap::SlotMap(const Patches& patches, int64_t slot_bytes) {  // NOLINT(*-member-init)
  const auto vertical = pieces_of(patches.vertical), horizontal = pieces_of(patches.horizontal);
  std::array<int32_t, kTerms> next;
  int32_t end = 0;
  int term = 0;
  const std::array<int, kSide> across = count_terms(horizontal);
  for (const int rows : count_terms(vertical)) {
    for (const int columns : across) {
      runs[term] = {end, rows * columns};
      next[term++] = end;
      end += static_cast<int32_t>(slot_bytes * rows * columns + gap_after(slot_bytes));
    }
  }
  for (const Piece& y : vertical) {
    for (const Piece& x : horizontal) {
      OfPiece piece{y, x};
#pragma GCC unroll 36
      for (term = 0; term < kTerms; ++term) {
        const bool is_there = y.has_term(term / kSide) && x.has_term(term % kSide);
        piece.offsets[term] = is_there ? next[term] : end;
        if (is_there) next[term] += static_cast<int32_t>(slot_bytes);
      }
      pieces.push_back(piece);
    }
  }
}

}  // namespace gemm8::detail::winograd
