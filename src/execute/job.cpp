#include "src/execute/job.hpp"

namespace gemm8::detail {
namespace {

const std::byte* as_bytes(const void* data) { return static_cast<const std::byte*>(data); }

// Returns how many packed matrices on the member's B lies.
int64_t move_to_member(const Problem& problem, int64_t index, Member& member) {
  const Batch& batch = problem.batch;
  int64_t packed_matrix = 0;
  for (int d = batch.dims.size() - 1; index > 0; --d) {
    const int64_t position = d == 0 ? index : index % batch.dims[d];
    index = d == 0 ? 0 : index / batch.dims[d];
    for (int slot = 0; slot < problem.operands.size(); ++slot) {
      const Operand& operand = problem.operands[slot];
      if (operand.batch_strides == nullptr) continue;
      const int64_t steps = position * operand.batch_strides[d];
      if (slot == kB) packed_matrix += steps;
      if (member.data[slot] != nullptr) member.data[slot] += steps * size_of(operand.type);
    }
  }
  return packed_matrix;
}

}  // namespace

Member Job::member(int64_t index) const {
  Member member(problem);
  member.index = index;
  member.data[kA] = a;
  member.data[kC] = c;
  const int64_t matrix = index == 0 ? 0 : move_to_member(problem, index, member);
  if (pointers.a != nullptr) member.data[kA] = as_bytes(pointers.a[index]);
  if (pointers.b != nullptr) member.data[kB] = as_bytes(pointers.b[index]);
  if (pointers.c != nullptr) member.data[kC] = as_bytes(pointers.c[index]);
  if (problem.packed == nullptr) return member;

  const gemm8_packed& packed =
      pointers.packed != nullptr ? *pointers.packed[index] : *problem.packed;
  const int64_t first_column = matrix * packed.padded_n();
  member.row_order = packed.row_order;
  member.panels = packed.panels + matrix * packed.matrix_bytes();
  if (packed.column_sums != nullptr) member.column_sums = packed.column_sums + first_column;
  if (problem.from_packed.scale) member.data[kBScale] = as_bytes(packed.scales + first_column);
  if (problem.from_packed.bias) member.data[kBias] = as_bytes(packed.bias + first_column);
  if (problem.from_packed.zero_point) {
    member.data[kBZeroPoint] = as_bytes(packed.zero_points + first_column);
  }
  return member;
}

int64_t Job::scaled_parts() const {
  if (!shape.patches) return shape.count;
  return problem.a_quantization.form == Form::row ? shape.m / shape.rows_per_item : 1;
}

ScaledPart Job::scaled_part(int64_t index) const {
  if (!shape.patches) return {member(index)[kA], shape.m, shape.k};
  return images(index,
                problem.a_quantization.form == Form::row ? 1 : shape.m / shape.rows_per_item);
}

ScaledPart Job::images(int64_t first, int64_t count) const {
  const int64_t pixels = problem.geometry.input_pixels();
  View input = problem.operands[kA];
  input.data = a;
  return {input.from(first * pixels, 0), count * pixels, problem.geometry.channels};
}

}  // namespace gemm8::detail
