// Runs the kernel that turns floats of A into bytes.
#pragma once

#include "src/execute/job.hpp"
#include "src/planner/programs.hpp"

namespace gemm8::detail {

// There is a scale and a zero point for each row, or for a sheet one of each.
inline void quantize_rows(const Job& job, const View& values, const View& result, int64_t rows,
                          int64_t columns, const float* scales, const int32_t* zero_points) {
  static constexpr float kNarrowRange[] = {-127, 127};
  const auto array = [](const void* data, int64_t row_stride) {
    return OperandArg{static_cast<const std::byte*>(data), row_stride, 0};
  };
  const int64_t stride = job.shape.reads_sheet ? 0 : sizeof(float);
  KernelArgs args;
  args.factors.a = operand_arg(values);
  args.operands[kQuantized] = operand_arg(result);
  args.operands[kDivisor] = array(scales, stride);
  args.operands[kShift] = array(zero_points, stride);
  args.operands[kLeast] = array(&kNarrowRange[0], 0);
  args.operands[kMost] = array(&kNarrowRange[1], 0);
  job.kernels.quantize.run(args, rows, columns);
}

}  // namespace gemm8::detail
