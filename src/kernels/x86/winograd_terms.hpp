// Which terms a filter needs in Winograd's method, and where each lies.
//
// The method takes three neighbouring taps along each axis. A longer or a strided filter is cut
// into such pieces, whose products are added up as if they were further channels. A piece that
// lacks its first tap has no first term, and likewise its last. So along one axis 4 outputs take 6
// products with 3 taps, 11 with 5 taps, and 9 with 3 taps at stride 2.
#pragma once

#include "src/base/fixed_vector.hpp"
#include "src/problem/problem.hpp"

namespace gemm8::detail::winograd {

constexpr int kTaps = 3;
constexpr int kOutputSide = 4;                  // of the square that is found at once
constexpr int kSide = kOutputSide + kTaps - 1;  // of the inputs under it, and of the terms
constexpr int kTerms = kSide * kSide;
constexpr int kMostPieces = 4;  // along one axis

// Taps along one axis that are a stride apart. The middle one is always there.
struct Piece {
  int origin;  // where the first would be
  bool has_first, has_last;

  bool has_tap(int tap) const { return tap == 0 ? has_first : tap < kTaps - 1 || has_last; }
  bool has_term(int term) const { return term == 0 ? has_first : term < kSide - 1 || has_last; }
};

bool can_be_cut(const Window& window);
FixedVector<Piece, kMostPieces> pieces_of(const Window& window);

// A slot holds one term of one piece of the filter, for every channel.
int slot_count(const Patches& patches);

// The slots of a term follow one another, so that they are one run of K. A spare slot at the end
// takes the terms that a piece lacks.
struct SlotMap {
  struct Run {
    int32_t offset, slots;
  };
  struct OfPiece {
    Piece vertical, horizontal;
    std::array<int32_t, kTerms> offsets;
  };

  SlotMap(const Patches& patches, int64_t slot_bytes);
  static int64_t bytes(const Patches& patches, int64_t slot_bytes);

  std::array<Run, kTerms> runs;
  FixedVector<OfPiece, kMostPieces * kMostPieces> pieces;
};

}  // namespace gemm8::detail::winograd
