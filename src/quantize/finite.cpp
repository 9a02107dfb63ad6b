#include "src/quantize/finite.hpp"

#include <cmath>

#include "src/base/transpose.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {

bool is_finite(const View& values, int64_t rows, int64_t columns) {
  const bool by_columns = lies_by_columns(values, rows, columns);
  if (by_columns) std::swap(rows, columns);
  bool result = true;
  with_reader(by_columns ? transposed(values) : values, [&result, rows, columns](auto read) {
    int faults = 0;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) faults |= std::isfinite(read(i, j)) ? 0 : 1;
    }
    result = faults == 0;
  });
  return result;
}

}  // namespace gemm8::detail
