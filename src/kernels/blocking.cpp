#include "src/kernels/blocking.hpp"

namespace gemm8::detail {

Blocks panel_blocks(const Shape& shape, const Machine& machine) {
  const int64_t room_for_b = machine.l2_bytes / tuning::kL2ShareOfB;
  const int64_t tile_columns = 4 * int64_t{row_of(machine.isa).lanes};
  const bool reads_long_rows = shape.b_layout == BLayout::by_rows && shape.m <= tuning::kFewRows;
  const int64_t k = depth_block(
      shape.k, reads_long_rows ? tuning::kDepthPerFewRow * shape.m : room_for_b / tile_columns);
  const int64_t row_bytes = std::max<int64_t>(k, kPanelDepthStep);

  int64_t columns = shape.n + kStripColumns;
  if (reads_long_rows) {
    columns = room_for_b / (row_bytes + size_of(Type::s32) * shape.m);  // B and the partial sums
  } else if (k < shape.k) {
    columns = machine.l2_bytes / tuning::kL2BytesPerSummedColumn;
    if (!shape.is_packed())
      columns = std::min(columns, machine.l2_bytes * tuning::kMostPanelsPerL2 / k);
  } else if (!shape.is_packed()) {
    columns = room_for_b / row_bytes;
  }
  return {rows_beside_b(shape, machine.l2_bytes / tuning::kL2ShareOfA / row_bytes), columns, k};
}

}  // namespace gemm8::detail
