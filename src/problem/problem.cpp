#include "src/problem/problem.hpp"

namespace gemm8::detail {

void Problem::classify_operands() {
  for (int slot = 0; slot < operands.size(); ++slot) {
    const Operand& operand = operands[slot];
    if (!operand) continue;
    if (operand.name != nullptr && slot != kC) callers.add(slot);
    if (is_factor(slot) || (slot == kAScale && finds_a_scale())) continue;
    in_epilogue.add(slot);
    if (operand.col_stride != 0 && !operand.has_contiguous_rows()) staged.add(slot);
  }
  constexpr int64_t kAlwaysNarrowDepth = INT32_MAX / (255 * 255);
  may_be_wide = k > kAlwaysNarrowDepth || accumulates || operands[kAZeroPoint] ||
                operands[kBZeroPoint] || operands[kOffset];
}

}  // namespace gemm8::detail
