#include "src/weights/select.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "src/weights/format.hpp"
#include "src/weights/grouped.hpp"

namespace gemm8::detail {
namespace {

// Makes one panel from up to 16 columns of the matrix at `from`.
void gather_panel(const std::byte* from, int64_t panel_size, std::span<const int32_t> columns,
                  std::byte* to) {
  if (columns.size() < kPanelColumns) std::fill_n(to, panel_size, std::byte{0});
  const std::byte* sources[kPanelColumns];
  for (size_t j = 0; j < columns.size(); ++j) {
    const int64_t column = columns[j];
    sources[j] = from + column / kPanelColumns * panel_size + column % kPanelColumns * kQuad;
  }
  for (int64_t line = 0; line < panel_size; line += kLineBytes) {
    for (size_t j = 0; j < columns.size(); ++j) {
      std::memcpy(to + line + j * kQuad, sources[j] + line, kQuad);
    }
  }
}

}  // namespace

std::unique_ptr<gemm8_packed> select_columns(const gemm8_packed& from,
                                             std::span<const int32_t> columns) {
  const int64_t n = std::ssize(columns);
  assert(std::ranges::all_of(columns, [&](int32_t j) { return j >= 0 && j < from.n; }));
  std::unique_ptr<gemm8_packed> to =
      allocate_packed({from.k, n, from.count, from.type, from.scales != nullptr,
                       from.zero_points != nullptr, from.bias != nullptr, from.grouping});
  if (from.grouping.format) select_grouped(from, columns, *to);
  const int64_t panel_size = from.grouping.format ? 0 : panel_bytes(from.k);  // left to gather
  std::byte* panel = writable(to->panels);
  for (int64_t index = 0; n > 0 && index < from.count; ++index) {
    for (int64_t j = 0; panel_size > 0 && j < n; j += kPanelColumns, panel += panel_size) {
      gather_panel(from.panels + index * from.matrix_bytes(), panel_size,
                   columns.subspan(j, std::min<int64_t>(kPanelColumns, n - j)), panel);
    }
    const auto gather = [&](const auto* values, const auto* chosen) {
      for (int64_t j = 0; values != nullptr && j < n; ++j) {
        writable(chosen)[index * to->padded_n() + j] = values[index * from.padded_n() + columns[j]];
      }
    };
    gather(from.column_sums, to->column_sums);
    gather(from.scales, to->scales);
    gather(from.zero_points, to->zero_points);
    gather(from.bias, to->bias);
  }
  return to;
}

}  // namespace gemm8::detail
