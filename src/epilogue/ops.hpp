// The operations that an epilogue is made of, and the one table that describes them.
//
// An `Op` is a piece of arithmetic, which src/epilogue/steps.hpp defines. A post-op is what a
// caller asks for by a gemm8_op value. Its row says how it is written in a case line, what the
// caller gives with it, and which Op carries it out. Neither list's order means anything.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// x is the running value; a, b and c are a step's operands.
enum class Op : uint8_t {
  // On s32, modulo 2^32.
  add_integer,       // x + a
  subtract_integer,  // x - a
  subtract_product,  // x - a * b
  to_float,
  // On f32. Where a and b are both present, they stand for their product.
  multiply_add,  // fma(x, a * b, c)
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  // On f32.
  add_scaled,  // fma(a - b, c, x)
  relu,
  prelu,
  clip,
  hardsigmoid,
  hardswish,
  absolute,
  square,
  square_root,
  round,
  nan_to_zero,
  gelu_tanh,
  gelu_erf,
  tanh,
  sigmoid,
  swish,
  elu,
  exp,
  softplus,
  mish,
};

// Whether x is an s32 both before and after.
constexpr bool is_integer(Op op) {
  return op == Op::add_integer || op == Op::subtract_integer || op == Op::subtract_product;
}
constexpr bool reads_float(Op op) { return !is_integer(op) && op != Op::to_float; }

struct PostOpRow {
  gemm8_op value;
  const char* name;
  Op op;
  int parameters;           // how many of gemm8_post_op's alpha and beta it reads
  int operands;             // how many of operand and operand2 it may have
  int temporaries;          // the vectors that its arithmetic needs beside x, a, b and c
  float default_alpha = 0;  // if not 0, what an alpha of 0 stands for
};

// A step receives the parameters or the operands of its post-op as a and b.
inline constexpr auto kPostOps = std::to_array<PostOpRow>({
    // value, name, op, parameters, operands, temporaries
    {GEMM8_OP_RELU, "relu", Op::relu, 0, 0, 1},
    {GEMM8_OP_LEAKY_RELU, "leaky_relu", Op::prelu, 1, 0, 2},
    {GEMM8_OP_PRELU, "prelu", Op::prelu, 0, 1, 2},
    {GEMM8_OP_CLIP, "clip", Op::clip, 2, 0, 0},
    {GEMM8_OP_GELU_TANH, "gelu_tanh", Op::gelu_tanh, 0, 0, 3},
    {GEMM8_OP_GELU_ERF, "gelu_erf", Op::gelu_erf, 0, 0, 3},
    {GEMM8_OP_TANH, "tanh", Op::tanh, 0, 0, 3},
    {GEMM8_OP_SIGMOID, "sigmoid", Op::sigmoid, 0, 0, 3},
    {GEMM8_OP_SWISH, "swish", Op::swish, 1, 0, 3},
    {GEMM8_OP_HARDSIGMOID, "hardsigmoid", Op::hardsigmoid, 2, 0, 2},
    {GEMM8_OP_HARDSWISH, "hardswish", Op::hardswish, 2, 0, 2},
    {GEMM8_OP_ELU, "elu", Op::elu, 1, 0, 3},
    {GEMM8_OP_EXP, "exp", Op::exp, 0, 0, 3},
    {GEMM8_OP_ABS, "abs", Op::absolute, 0, 0, 0},
    {GEMM8_OP_SQUARE, "square", Op::square, 0, 0, 0},
    {GEMM8_OP_SQRT, "sqrt", Op::square_root, 0, 0, 0},
    {GEMM8_OP_ROUND, "round", Op::round, 0, 0, 0},
    {GEMM8_OP_LINEAR, "linear", Op::multiply_add, 2, 0, 1},
    {GEMM8_OP_SCALE_SHIFT, "scale_shift", Op::multiply_add, 0, 2, 1},
    {GEMM8_OP_ADD, "add", Op::add, 0, 2, 1},
    {GEMM8_OP_SUB, "sub", Op::subtract, 0, 2, 1},
    {GEMM8_OP_MUL, "mul", Op::multiply, 0, 2, 1},
    {GEMM8_OP_DIV, "div", Op::divide, 0, 2, 1},
    {GEMM8_OP_MIN, "min", Op::minimum, 0, 2, 1},
    {GEMM8_OP_MAX, "max", Op::maximum, 0, 2, 1},
    {GEMM8_OP_SUM, "sum", Op::add_scaled, 2, 0, 1},
    {GEMM8_OP_SOFTPLUS, "softplus", Op::softplus, 1, 0, 3, 1.0F},
    {GEMM8_OP_MISH, "mish", Op::mish, 0, 0, 3},
});

// The public values run from 1 to this, without a gap.
inline constexpr gemm8_op kLastPostOp = kPostOps.size();

// The vector registers that every kernel leaves to the epilogue. A step's operands and temporaries
// share them.
inline constexpr int kEpilogueRegisters = 4;
inline constexpr int kMostTemporaries = 3;

static_assert(std::ranges::all_of(kPostOps, [](const PostOpRow& row) {
  return row.value >= 1 && row.value <= kLastPostOp &&
         std::ranges::count(kPostOps, row.value, &PostOpRow::value) == 1 &&
         (row.parameters == 0 || row.operands == 0) && row.temporaries <= kMostTemporaries &&
         row.parameters + row.operands + row.temporaries <= kEpilogueRegisters;
}));

// The table again, arranged so that a call need not search it.
inline constexpr auto kPostOpsByValue = [] {
  std::array<PostOpRow, kLastPostOp + 1> rows{};
  for (const PostOpRow& row : kPostOps) rows[row.value] = row;
  return rows;
}();
inline constexpr auto kTemporariesByOp = [] {
  std::array<uint8_t, UINT8_MAX + 1> counts{};
  const auto need = [&](Op op, int count) {
    uint8_t& most = counts[static_cast<uint8_t>(op)];
    most = std::max<uint8_t>(most, count);
  };
  for (const PostOpRow& row : kPostOps) need(row.op, row.temporaries);
  // The steps that no post-op asks for.
  need(Op::subtract_product, 1);
  need(Op::nan_to_zero, 2);
  return counts;
}();

constexpr const PostOpRow& post_op_row(gemm8_op value) {
  assert(value >= 1 && value <= kLastPostOp);
  return kPostOpsByValue[value];
}

}  // namespace gemm8::detail
