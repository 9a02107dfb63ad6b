#include "src/quantize/round.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "src/base/transpose.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {
namespace {

// The bounds are those of the type and of `narrow` together.
struct Columns {
  float scales[kMaxRoundedColumns];
  float shifts[kMaxRoundedColumns];
  float least[kMaxRoundedColumns];
  float most[kMaxRoundedColumns];
};

// kByColumns says whether a line is a column or a row.
template <bool kByColumns, class Reader>
void round_lines(Reader read, int64_t lines, int64_t length, const Columns& __restrict columns,
                 uint8_t* __restrict bytes) {
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t at = 0; at < length; ++at) {
      const int64_t j = kByColumns ? line : at;
      const float steps = std::rint(read(line, at) / columns.scales[j]);
      const float shifted = (std::isnan(steps) ? 0 : steps) + columns.shifts[j];
      const float least = columns.least[j];
      const float most = columns.most[j];
      bytes[line * length + at] = static_cast<int32_t>(std::min(std::max(shifted, least), most));
    }
  }
}

}  // namespace

View round_to_bytes(const View& values, int64_t rows, int64_t columns, const float* scales,
                    const int32_t* zero_points, const Quantization& how, uint8_t* bytes) {
  assert(columns <= kMaxRoundedColumns && is_byte(how.type));
  const float least = how.type == Type::u8 ? 0 : -128;
  const float reach = how.narrow ? 127 : INFINITY;
  Columns each;
  for (int64_t j = 0; j < columns; ++j) {
    each.scales[j] = scales[j];
    each.shifts[j] = zero_points == nullptr ? 0 : static_cast<float>(zero_points[j]);
    each.least[j] = std::clamp(each.shifts[j] - reach, least, least + 255);
    each.most[j] = std::clamp(each.shifts[j] + reach, least, least + 255);
  }
  if (lies_by_columns(values, rows, columns)) {
    with_reader(transposed(values),
                [&](auto read) { round_lines<true>(read, columns, rows, each, bytes); });
    return strided_view(bytes, how.type, 1, rows);
  }
  with_reader(values, [&](auto read) { round_lines<false>(read, rows, columns, each, bytes); });
  return strided_view(bytes, how.type, columns, 1);
}

}  // namespace gemm8::detail
