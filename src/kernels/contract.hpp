// The one kernel contract: a key says what code to make, and arguments say what to run it on.
//
// A kernel computes rows [row_begin, row_end) and columns [column_begin, column_end) of a block
// and runs the key's program on them. It never allocates or fails, touches no byte outside its
// operands, and expects the default MXCSR.
#pragma once

#include <type_traits>

#include "src/epilogue/program.hpp"

namespace gemm8::detail {

// Where the values that enter the program come from.
enum class Method : uint8_t {
  pass,         // from memory: no product
  portable,     // plain C++
  sign_flip,    // AVX2, few rows
  sign_table,   // AVX2, many rows
  sign_mirror,  // AVX2, many rows of a narrow or shallow product
  vnni,
  amx,
  depthwise,  // each column has its own A
  unpacked,   // a plain B and 1 or 2 rows: src/execute/unpacked.hpp leaves its sums to a pass
};

constexpr const char* name_of(Method method) {
  constexpr const char* kNames[] = {"elementwise", "portable",    "sign_flip",
                                    "sign_table",  "sign_mirror", "vnni",
                                    "amx",         "depthwise",   "unpacked"};
  return kNames[static_cast<int>(method)];
}

// No sizes or values, so that all shapes share a few kernels.
struct KernelKey {
  Isa isa{};
  Method method{};
  Type a_type{};  // as the kernel finds it; for a pass, the source
  Type b_type{};
  uint8_t rows = 0;     // of the register tile
  uint8_t vectors = 0;  // of the register tile
  bool masked = false;  // one tile of columns, whose last vector is not full
  Program program;
};
static_assert(std::has_unique_object_representations_v<KernelKey>, "keys are compared as bytes");

// Value (i, j) of the block is at data + i * row_stride + j * col_stride. Generated code takes
// col_stride to be the element size wherever the form varies by column.
struct OperandArg {
  const std::byte* data;
  int64_t row_stride;
  int64_t col_stride;
};

constexpr int kMaxOperands = 2 * GEMM8_MAX_POST_OPS + 16;

struct KernelArgs {
  const KernelKey* key;  // for the portable kernel, which interprets it
  int64_t row_begin, row_end;
  int64_t column_begin, column_end;
  int64_t depth;       // in steps of TileShape::depth_step, and above 0 for generated code
  OperandArg a;        // laid out as src/kernels/tiles.hpp says for the method
  const std::byte* b;  // the panel of the block's column 0, at its first K value
  int64_t panel_stride;
  OperandArg partial;  // s32 sums over earlier K blocks, padded to whole vectors; or null
  std::byte* scratch;  // kernel_scratch_bytes(), 64-byte aligned
  std::array<OperandArg, kMaxOperands> operands;
};

using KernelFn = void (*)(const KernelArgs*);

}  // namespace gemm8::detail
