// The epilogue in plain C++: it interprets a program that generated kernels compile.
#pragma once

#include "src/kernels/contract.hpp"
#include "src/kernels/portable/math.hpp"

namespace gemm8::detail {

// Up to Lanes::kCount neighbours in one row of a block.
struct RowPiece {
  int64_t row, column;
  int count;
};

// Gives s32 for an integer type and f32 for the others, and zero past the piece.
void load_lanes(const OperandArg& operand, Type type, const RowPiece& piece, Lanes& lanes);

// Runs the steps from `first_step` on, and stores the result. Operands may have any strides.
void finish_lanes(const Program& program, int first_step, const OperandArg* operands,
                  const RowPiece& piece, Lanes& x);

// The loops of a kernel in C++. find(piece, x) gives the values that enter the epilogue.
template <class Find>
void for_each_piece(const KernelArgs& args, Find&& find) {
  for (int64_t column = args.column_begin; column < args.column_end; column += Lanes::kCount) {
    const auto count = static_cast<int>(std::min<int64_t>(Lanes::kCount, args.column_end - column));
    for (int64_t row = args.row_begin; row < args.row_end; ++row) {
      const RowPiece piece{row, column, count};
      Lanes x;
      find(piece, x);
      finish_lanes(args.key->program, 0, args.operands.data(), piece, x);
    }
  }
}

}  // namespace gemm8::detail
