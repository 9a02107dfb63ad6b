// The epilogue as data: what happens between a sum and the stored value of C.
#pragma once

#include <array>
#include <span>

#include "src/base/types.hpp"

namespace gemm8::detail {

// x is the running value; a, b and c are a step's operands. src/epilogue/steps.hpp has the exact
// sequences.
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
};

constexpr bool is_integer(Op op) { return op < Op::to_float; }

// What a kernel knows of an operand when it is generated. The address comes with each call.
struct OperandKey {
  uint8_t slot = 0;  // in KernelArgs::operands
  Type type = Type::none;
  Form form = Form::none;

  explicit operator bool() const { return form != Form::none; }
  bool varies_by_row() const { return form == Form::row || form == Form::matrix; }
  bool varies_by_column() const { return form == Form::column || form == Form::matrix; }
};

struct Step {
  Op op{};
  std::array<OperandKey, 3> operands{};
};

constexpr int kMaxSteps = GEMM8_MAX_POST_OPS + 12;

// An s32 value that meets no to_float step is stored as it is.
struct Program {
  OperandKey output;
  bool starts_as_float = false;
  uint8_t step_count = 0;
  std::array<Step, kMaxSteps> step_array{};

  std::span<const Step> steps() const { return {step_array.data(), step_count}; }
  void append(const Step& step) { step_array[step_count++] = step; }
  bool ends_as_integer() const {
    return step_count == 0 ? !starts_as_float : is_integer(steps().back().op);
  }
};

}  // namespace gemm8::detail
