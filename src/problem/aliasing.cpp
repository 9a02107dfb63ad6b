#include "src/problem/aliasing.hpp"

#include "src/problem/footprint.hpp"

namespace gemm8::detail {
namespace {

void check_members_are_apart(const Footprint& c, const Operand& operand) {
  Footprint::Axes axes = c.axes();
  std::ranges::sort(axes, {}, &Footprint::Axis::stride);
  int64_t last = 0;
  for (const Footprint::Axis& axis : axes) {
    if (axis.stride <= last) {
      fail(GEMM8_INVALID_ARGUMENT, "%s.batch_strides make the results overlap", operand.name);
    }
    last += axis.stride * axis.steps;
  }
}

}  // namespace

void check_operands(const Problem& problem, const Member& member, int64_t rows,
                    const Batch& batch) {
  const Operand& output = problem.operands[kC];
  check_data(member[kC], 1, 1, output.name);
  const Footprint c(address_of(member.data[kC]), output, {rows, problem.n}, batch);
  if (batch.count > 1) check_members_are_apart(c, output);
  const uintptr_t c_end = c.end();

  for (const int slot : problem.callers) {
    const Operand& operand = problem.operands[slot];
    const Problem::Extent extent = problem.extent_of(slot, rows);
    if (extent.rows == 0 || extent.columns == 0) continue;
    check_data(member[slot], 1, 1, operand.name);
    const Footprint other(address_of(member.data[slot]), operand, extent, batch);
    if (other.begin() >= c_end || other.end() <= c.begin()) continue;
    if (!problem.is_factor(slot) && operand.form == Form::matrix && other.is_same_as(c)) continue;
    if (!interleave(c, other)) {
      fail(GEMM8_INVALID_ARGUMENT, "%s overlaps %s", output.name, operand.name);
    }
  }
  if (problem.packed != nullptr) {
    const auto image = address_of(problem.packed->image);
    if (image < c_end && c.begin() < image + problem.packed->image_bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "%s overlaps the packed weights", output.name);
    }
  }
}

}  // namespace gemm8::detail
