#include "src/problem/problem.hpp"

namespace gemm8::detail {

void Problem::classify_operands() {
  for (int slot = 0; slot < operands.size(); ++slot) {
    const Operand& operand = operands[slot];
    if (!operand) continue;
    if (operand.name != nullptr && slot != kC) callers.add(slot);
    if (is_factor(slot) || k_group_of(slot) > 0) continue;
    if (slot == kAScale && computes_a_scale()) continue;
    in_epilogue.add(slot);
    if (operand.col_stride != 0 && !operand.has_contiguous_rows()) staged.add(slot);
  }
  constexpr int64_t kAlwaysNarrowDepth = INT32_MAX / (255 * 255);
  may_be_wide = k > kAlwaysNarrowDepth || accumulates || operands[kAZeroPoint] ||
                operands[kBZeroPoint] || operands[kOffset];
  if (groups) may_be_wide = false;  // each link has its own sum
}

int64_t Problem::most_items() const {
  assert(takes_any_m);
  if (is_empty(rows_per_item)) return 0;
  int64_t most = GEMM8_MAX_DIMENSION / rows_per_item;
  for (int slot = 0; slot < operands.size(); ++slot) {
    const Extent item = extent_of(slot, rows_per_item);
    if (slot == kB || operands[slot].form != Form::matrix || item.rows == 0) continue;
    most = std::min(most, most_rows_of(operands[slot], item.columns) / item.rows);
  }
  return most;
}

}  // namespace gemm8::detail
