// The three transforms of Winograd's method. src/kernels/x86/winograd.cpp explains them.
#pragma once

#include "src/kernels/family.hpp"
#include "src/kernels/x86/winograd_terms.hpp"

namespace gemm8::detail::winograd {

// Two s16 of input or of filter make one step of K.
constexpr int64_t kWordBytes = 2;
constexpr int64_t kLeastChannels = 16;

inline int64_t input_slot_bytes(const Patches& patches) { return patches.channels * kWordBytes; }
inline int64_t filter_slot_bytes(const Patches& patches) {
  return input_slot_bytes(patches) * kPanelColumns;
}

// The 6 x 6 pixels of u8 that one piece of the filter meets under the first of a row of squares.
struct Pixels {
  std::array<const std::byte*, kSide> rows;
  int64_t step;
  int64_t channels;
  int64_t squares;
};

// Where a square's sums go. At the image's edges it has fewer rows or columns.
struct Square {
  int32_t first_pixel;  // in the block
  int16_t height, width;
};

struct Transforms {
  // From a panel of packed s8 to the slots of its terms.
  void (*filter)(const Patches& patches, const SlotMap& slots, const std::byte* quads,
                 std::byte* to);
  // `to` has a row of slots for each square.
  void (*input)(const Pixels& pixels, const SlotMap::OfPiece& piece, const View& to);
  // `terms` has a row for each term, with the sums of one square after another.
  void (*output)(const OperandArg& terms, int64_t columns, std::span<const Square> squares,
                 int64_t image_width, const View& to);
};

const Transforms& transforms_for(Isa isa, int64_t channels);

}  // namespace gemm8::detail::winograd
