// The epilogue as data: what happens between a sum and the stored value of C.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "src/base/types.hpp"
#include "src/epilogue/ops.hpp"

namespace gemm8::detail {

// What a kernel knows of an operand when it is generated. The address comes with each call.
struct OperandKey {
  uint8_t slot = 0;  // in KernelArgs::operands
  Type type = Type::none;
  Form form = Form::none;

  explicit operator bool() const { return form != Form::none; }
  bool varies_by_row() const { return form == Form::row || form == Form::matrix; }
  bool varies_by_column() const { return form == Form::column || form == Form::matrix; }
};

// One operation on the running value x, with its operands a, b and c.
struct Step {
  Op op{};
  std::array<OperandKey, 3> operands{};
};

constexpr int temporaries_of(const Step& step) {
  return kTemporariesByOp[static_cast<uint8_t>(step.op)];
}

// The post-ops, and the steps that correct, scale and quantize around them.
constexpr int kMaxSteps = GEMM8_MAX_POST_OPS + 12;

// An s32 value that meets no to_float step is stored as it is.
struct Program {
  OperandKey output;
  bool starts_as_float = false;
  uint8_t step_count = 0;
  std::array<Step, kMaxSteps> step_array{};

  std::span<const Step> steps() const { return {step_array.data(), step_count}; }
  void append(const Step& step) {
    assert(step_count < kMaxSteps);
    step_array[step_count++] = step;
  }
  // Equal for equal programs.
  std::string_view bytes() const {
    static_assert(std::has_unique_object_representations_v<Program>);
    return {reinterpret_cast<const char*>(this),
            offsetof(Program, step_array) + steps().size_bytes()};
  }
  bool ends_as_integer() const {
    return step_count == 0 ? !starts_as_float : is_integer(steps().back().op);
  }
};

}  // namespace gemm8::detail
