#include "src/weights/joined_filter.hpp"

#include <vector>

#include "src/base/transpose.hpp"
#include "src/weights/format.hpp"
#include "src/weights/panels.hpp"
#include "src/weights/unpack.hpp"

namespace gemm8::detail {

std::unique_ptr<gemm8_packed> join_groups(const gemm8_packed& filter, int64_t channels,
                                          int64_t joined, Isa isa) {
  const int64_t k = joined * filter.k, n = joined * filter.n;
  std::unique_ptr<gemm8_packed> to =
      allocate_packed({k, n, filter.count / joined, filter.type, filter.scales != nullptr, false,
                       filter.bias != nullptr});
  std::vector<std::byte> groups(filter.count * filter.k * filter.n), matrix(k * n);
  const View rows = strided_view(groups.data(), filter.type, filter.n, 1);
  const View joined_rows = strided_view(matrix.data(), filter.type, n, 1);
  unpack(filter, {rows, filter.k * filter.n});

  for (int64_t group = 0; group < filter.count; ++group) {
    const int64_t index = group / joined, place = group % joined;
    for (int64_t tap = 0; tap < filter.k; tap += channels) {
      copy_block(rows.from(group * filter.k + tap, 0),
                 joined_rows.from(tap * joined + place * channels, place * filter.n), channels,
                 filter.n);
    }
    const auto copy = [&](const float* from, const float* values) {
      if (from == nullptr) return;
      std::copy_n(from + group * filter.padded_n(), filter.n,
                  writable(values) + index * to->padded_n() + place * filter.n);
    };
    copy(filter.scales, to->scales);
    copy(filter.bias, to->bias);
    if (place < joined - 1) continue;
    pack_panels(joined_rows, k, n, writable(to->panel_of(index, 0)),
                writable(to->column_sums) + index * to->padded_n(), isa);
  }
  return to;
}

}  // namespace gemm8::detail
