// The one kernel contract: a key says what code to make, and arguments say what to run it on.
//
// A kernel works on a block, which is a rectangle of C. It covers the block with tiles, which are
// rectangles small enough to stay in registers. For each tile it finds the integer sums, runs the
// key's program (the epilogue) on them, and stores the results. It never allocates or fails,
// touches no byte outside its operands, and expects the default float mode.
#pragma once

#include <cstddef>
#include <string_view>

#include "src/base/group_format.hpp"
#include "src/base/view.hpp"
#include "src/epilogue/program.hpp"
#include "src/epilogue/slots.hpp"

namespace gemm8::detail {

// Blocks begin at multiples of this many columns, and such a run of columns is called a strip. The
// width of a tile divides it, so only the last strip of a matrix can end in part of a tile.
constexpr int kStripColumns = 64;

namespace jit {
class Assembler;
// Writes the loops of a kernel.
using Emitter = void (*)(Assembler&);
}  // namespace jit

// It holds no sizes or values, so that all shapes share a few kernels.
struct KernelKey {
  const char* family = nullptr;  // for listings
  jit::Emitter emitter = nullptr;
  Isa isa{};
  Type a_type{};  // as the kernel finds it
  Type b_type{};
  uint8_t rows = 0;     // of the tile
  uint8_t vectors = 0;  // across the tile
  bool masked = false;  // one tile of columns, whose last vector is not full
  uint8_t variant = 0;  // means what the emitter says
  GroupFormat groups{};
  Program program;

  // Equal for keys that give the same code.
  std::string_view bytes() const {
    static_assert(offsetof(KernelKey, program) == 2 * sizeof(void*) + 7 + sizeof groups,
                  "padding may differ");
    return {reinterpret_cast<const char*>(this),
            offsetof(KernelKey, program) + program.bytes().size()};
  }
};

// Value (i, j) of the block is at data + i * row_stride + j * col_stride. Generated code takes
// col_stride to be the element size wherever the form varies by column.
struct OperandArg {
  const std::byte* data;
  int64_t row_stride;
  int64_t col_stride;
};

inline OperandArg operand_arg(const View& view) {
  return {view.data, view.row_stride, view.col_stride};
}

// What a kernel multiplies.
struct Factors {
  int64_t depth;       // of K, in the family's steps. Above 0 for generated code
  int64_t missing;     // values that the last step lacks, for a kernel that must not read them in A
  OperandArg a;        // in the layout that the emitter asks for
  const std::byte* b;  // the panel of the block's column 0, at its first K value
  int64_t panel_stride;
  OperandArg partial;  // s32 sums over earlier blocks of K, padded to whole vectors; or null
  // A convolution's row of A lies in several segments. These are their offsets from its start.
  const int64_t* segments;
  int64_t segment_count;
  std::byte* scratch;  // what the family asked for, 64-byte aligned
};

struct KernelArgs {
  const KernelKey* key;  // for kernels in C++, which interpret it
  int64_t row_begin, row_end;
  int64_t column_begin, column_end;
  Factors factors;
  std::array<OperandArg, kMaxOperands> operands;  // by Slot
};

using KernelFn = void (*)(const KernelArgs*);

}  // namespace gemm8::detail
