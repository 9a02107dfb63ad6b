#include "src/run/job.hpp"

namespace gemm8::detail {
namespace {

const std::byte* as_bytes(const void* data) { return static_cast<const std::byte*>(data); }

// Returns how many packed matrices on the member's B lies.
int64_t move_to_member(const Batch& batch, int64_t index, Operands& operands) {
  int64_t packed_matrix = 0;
  for (int d = batch.dims.size() - 1; index > 0; --d) {
    const int64_t position = d == 0 ? index : index % batch.dims[d];
    index = d == 0 ? 0 : index / batch.dims[d];
    for (Operand& operand : operands) {
      if (operand.batch_strides == nullptr || operand.data == nullptr) continue;
      operand.data += position * operand.batch_strides[d] * size_of(operand.type);
    }
    if (operands[kB].batch_strides != nullptr) {
      packed_matrix += position * operands[kB].batch_strides[d];
    }
  }
  return packed_matrix;
}

}  // namespace

Job::Job(const Problem& to_solve, int64_t rows, const Machine& machine, KernelSet& kernel_set,
         const MemberPointers& member_pointers)
    : problem(to_solve),
      m(rows),
      pointers(member_pointers),
      schedule(make_schedule(problem, m, problem.batch.count, machine)),
      scratch(make_scratch_layout(problem, schedule)),
      kernels(kernel_set.select(problem, schedule, m)) {}

Member Job::member(int64_t index) const {
  Member member{problem.operands};
  Operands& operands = member.operands;
  const int64_t matrix = index == 0 ? 0 : move_to_member(problem.batch, index, operands);
  if (pointers.a != nullptr) operands[kA].data = as_bytes(pointers.a[index]);
  if (pointers.b != nullptr) operands[kB].data = as_bytes(pointers.b[index]);
  if (pointers.c != nullptr) operands[kC].data = as_bytes(pointers.c[index]);
  if (problem.packed == nullptr) return member;

  const gemm8_packed& packed =
      pointers.packed != nullptr ? *pointers.packed[index] : *problem.packed;
  const int64_t first_column = matrix * packed.padded_n();
  member.panels = packed.panels + matrix * packed.matrix_bytes();
  member.column_sums = packed.column_sums + first_column;
  if (problem.from_packed.scale) operands[kBScale].data = as_bytes(packed.scales + first_column);
  if (problem.from_packed.bias) operands[kBias].data = as_bytes(packed.bias + first_column);
  if (problem.from_packed.zero_point) {
    operands[kBZeroPoint].data = as_bytes(packed.zero_points + first_column);
  }
  return member;
}

}  // namespace gemm8::detail
