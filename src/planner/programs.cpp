#include "src/planner/programs.hpp"

namespace gemm8::detail {
namespace {

constexpr OperandKey integers(Slot slot, Form form) { return {slot, Type::s32, form}; }

// The program for a single column, when that is taken as a row.
Program column_as_row(Program program) {
  for (Step& step : program.step_array) {
    for (OperandKey& operand : step.operands) {
      if (operand.form == Form::column) {
        operand.form = Form::scalar;
      } else if (operand.form == Form::row) {
        operand.form = Form::column;
      }
    }
  }
  return program;
}

}  // namespace

// sum (a - za)(b - zb) = sum ab - za * (sum b) - (sum (a - za)) * zb
Program final_program(const KernelFamily& family, const Traits& traits, const Program& epilogue) {
  if (traits.kind == Kind::elementwise || family.takes_groups) return epilogue;
  const Corrections& corrections = family.corrections;
  Program program{.output = epilogue.output};
  if (corrections.leaves_row_terms || family.shifts_b(traits)) {
    program.append({Op::add_integer, {integers(kRowTerms, Form::row)}});
  }
  if (traits.has_zero_point_terms) {
    program.append({Op::add_integer, {integers(kAZeroPoint, Form::matrix)}});
  }
  if (family.needs_column_sums(traits)) {
    const Form form = traits.a_zero_point_varies ? Form::row : Form::scalar;
    program.append({Op::subtract_product,
                    {integers(kRowZeroPoints, form), integers(kColumnSums, Form::column)}});
  }
  if (traits.has_b_zero_point() && !corrections.subtracts_b_zero_point) {
    const OperandKey zero_point{kBZeroPoint, traits.b_zero_point_type, traits.b_zero_point_form};
    program.append({Op::subtract_product, {integers(kRowSums, Form::row), zero_point}});
  }
  for (const Step& step : epilogue.steps()) program.append(step);
  return family.leaves_a_column ? column_as_row(program) : program;
}

Program partial_program() { return {.output = integers(kPartialSums, Form::matrix)}; }

Program quantize_program(const Traits& traits) {
  Program program{.output = {kQuantized, traits.a_type, Form::matrix}, .starts_as_float = true};
  const Form form = traits.reads_sheet ? Form::scalar : Form::row;
  program.append({Op::divide, {OperandKey{kDivisor, Type::f32, form}}});
  program.append({Op::nan_to_zero});
  if (traits.a_avoids_minus_128) {
    program.append({Op::clip,
                    {OperandKey{kLeast, Type::f32, Form::scalar},
                     OperandKey{kMost, Type::f32, Form::scalar}}});
  }
  if (traits.has_a_zero_point) {
    program.append({Op::round});
    program.append({Op::add, {OperandKey{kShift, Type::s32, form}}});
  }
  return program;
}

}  // namespace gemm8::detail
