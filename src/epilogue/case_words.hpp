// The words of a case line (docs/case-format.md), which the log writes and the driver reads.
#pragma once

#include <array>

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// Each is indexed by the values of its enumeration in gemm8.h.
inline constexpr std::array kTypeWords{"", "u8", "s8", "s32", "f32", "bf16", "f16"};
inline constexpr std::array kFormWords{"none", "scalar", "per_row", "per_column", "matrix"};
inline constexpr std::array kRangeWords{"given", "symmetric", "symmetric_full", "asymmetric"};

struct OpWord {
  const char* name;
  gemm8_op op;
  int operands = 0;    // how many it may have
  int parameters = 0;  // 1: alpha. 2: beta too
  float alpha = 0;     // what the bare word means. For clip and swish, that is AMD's choice
  float beta = 0;
};

inline constexpr std::array kOpWords{
    OpWord{"relu", GEMM8_OP_RELU},
    OpWord{"leaky_relu", GEMM8_OP_LEAKY_RELU, 0, 1, 0.01F},
    OpWord{"prelu", GEMM8_OP_PRELU, 1},
    OpWord{"clip", GEMM8_OP_CLIP, 0, 2, -64, 23},
    OpWord{"gelu_tanh", GEMM8_OP_GELU_TANH},
    OpWord{"gelu_erf", GEMM8_OP_GELU_ERF},
    OpWord{"tanh", GEMM8_OP_TANH},
    OpWord{"sigmoid", GEMM8_OP_SIGMOID},
    OpWord{"swish", GEMM8_OP_SWISH, 0, 1, 2},
    OpWord{"hardsigmoid", GEMM8_OP_HARDSIGMOID, 0, 2, 1.0F / 6, 0.5F},
    OpWord{"hardswish", GEMM8_OP_HARDSWISH, 0, 2, 1.0F / 6, 0.5F},
    OpWord{"elu", GEMM8_OP_ELU, 0, 1, 1},
    OpWord{"exp", GEMM8_OP_EXP},
    OpWord{"abs", GEMM8_OP_ABS},
    OpWord{"square", GEMM8_OP_SQUARE},
    OpWord{"sqrt", GEMM8_OP_SQRT},
    OpWord{"round", GEMM8_OP_ROUND},
    OpWord{"linear", GEMM8_OP_LINEAR, 0, 2, 1, 0},
    OpWord{"scale_shift", GEMM8_OP_SCALE_SHIFT, 2},
    OpWord{"add", GEMM8_OP_ADD, 2},
    OpWord{"sub", GEMM8_OP_SUB, 2},
    OpWord{"mul", GEMM8_OP_MUL, 2},
    OpWord{"div", GEMM8_OP_DIV, 2},
    OpWord{"min", GEMM8_OP_MIN, 2},
    OpWord{"max", GEMM8_OP_MAX, 2},
    OpWord{"sum", GEMM8_OP_SUM, 0, 2, 1, 0},
};

constexpr const OpWord& word_of(gemm8_op op) { return kOpWords[op - 1]; }

static_assert([] {
  gemm8_op next = 1;
  for (const OpWord& word : kOpWords) {
    if (word.op != next++) return false;
  }
  return true;
}());

}  // namespace gemm8::detail
