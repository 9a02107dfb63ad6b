#include "tests/ukernel/blocked.hpp"

#include <algorithm>

namespace gemm8::test {

DirtyMemory::DirtyMemory(size_t bytes) : memory_(bytes), data_(memory_.place(bytes)) {
  Random random(bytes);
  std::generate_n(data_, bytes, [&] { return static_cast<std::byte>(random.bits() >> 24); });
}

Blocked::Blocked(const gemm8_matmul_desc& largest, const gemm8_context& context)
    : kernel_(largest, context),
      most_rows_(largest.m),
      packed_a_(kernel_.info().packed_a_bytes),
      packed_b_(kernel_.info().packed_b_bytes),
      workspace_(kernel_.info().workspace_bytes),
      sums_(largest.m * (largest.n + 16) * sizeof(int32_t)) {}

template <class Visit>
void Blocked::cut(int64_t total, int64_t step, int64_t most, Visit&& visit) {
  const bool is_greedy = random_.between(0, 1) == 0;
  for (int64_t first = 0, count = 0; first < total; first += count) {
    count = std::min(most, total - first);
    if (!is_greedy) {
      count = std::min(count, step * random_.between(1, static_cast<int>(count / step) + 1));
    }
    visit(first, count);
  }
}

void Blocked::pack_b(const gemm8_matmul_desc& desc) {
  gemm8_matrix piece = desc.b;
  if (piece.col_stride == 0) piece.col_stride = 1;
  if (piece.row_stride == 0) piece.row_stride = desc.n * piece.col_stride;
  cut(desc.n, 1, desc.n, [&](int64_t column, int64_t columns) {
    cut(desc.k, 1, desc.k, [&](int64_t first, int64_t depth) {
      piece.data = static_cast<const std::byte*>(desc.b.data) + first * piece.row_stride +
                   column * piece.col_stride;
      kernel_.pack_b({.column = column, .columns = columns, .first_k = first, .depth = depth},
                     piece, packed_b());
    });
  });
}

void Blocked::multiply(const gemm8_matmul_desc& desc, int64_t batch) {
  const gemm8_ukernel_info& info = kernel_.info();
  const example::Worker worker(kernel_, desc, workspace_.data());
  const void* const b = desc.packed_b == nullptr ? packed_b() : nullptr;
  cut(desc.m, 1, most_rows_, [&](int64_t row, int64_t rows) {
    worker.pack_a({.row = row, .rows = rows, .batch = batch}, packed_a_.data());
    cut(desc.n, info.step_n, desc.n, [&](int64_t column, int64_t columns) {
      auto* const sums = sums_.place<int32_t>(rows * ((columns + 15) / 16 * 16));
      cut(desc.k, info.step_k, desc.k, [&](int64_t first, int64_t depth) {
        const bool packs_again = depth == desc.k && random_.between(0, 2) == 0;
        worker.run({row, rows, column, columns, first, depth, batch},
                   packs_again ? nullptr : packed_a_.data(), b, depth < desc.k ? sums : nullptr);
      });
    });
  });
}

void Blocked::run(const gemm8_matmul_desc& desc) {
  if (desc.packed_b == nullptr) pack_b(desc);
  multiply(desc);
}

}  // namespace gemm8::test
