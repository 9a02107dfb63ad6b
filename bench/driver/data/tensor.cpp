#include "bench/driver/data/tensor.hpp"

#include <algorithm>
#include <cstring>

#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

template <size_t kSize>
void copy_strided(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                  int64_t count) {
  for (int64_t j = 0; j < count; ++j) {
    std::memcpy(to + j * to_stride * kSize, from + j * from_stride * kSize, kSize);
  }
}

void copy(void* to, int64_t to_stride, const void* from, int64_t from_stride, int64_t count,
          int64_t size) {
  if (count == 0) return;
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  const auto strided = size == 1 ? copy_strided<1> : size == 2 ? copy_strided<2> : copy_strided<4>;
  strided(static_cast<std::byte*>(to), to_stride, static_cast<const std::byte*>(from), from_stride,
          count);
}

}  // namespace

Tensor::Tensor(const Matrix& layout, Shape shape, std::span<const int64_t> batch_dims)
    : type(layout.type),
      rows(shape.rows),
      columns(shape.columns),
      row_stride(layout.row_stride),
      col_stride(layout.col_stride),
      starts{0} {
  for (size_t d = 0; d < std::min(batch_dims.size(), layout.batch_strides.size()); ++d) {
    if (layout.batch_strides[d] != 0) repeat(batch_dims[d], layout.batch_strides[d]);
  }
  if (std::ranges::count(batch_dims, 0) > 0) starts.resize(1);
}

void Tensor::repeat(int64_t count, int64_t stride) {
  std::vector<int64_t> more;
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < count; ++i) more.push_back(start + i * stride);
  }
  starts = std::move(more);
}

int64_t Tensor::element_size() const { return ref::size_of(type); }

size_t Tensor::span_bytes() const {
  if (elements() == 0) return 0;
  const int64_t last = starts.back() + (rows - 1) * row_stride + (columns - 1) * col_stride;
  return (last + 1) * element_size();
}

bool Tensor::has_padding() const {
  return span_bytes() > static_cast<size_t>(elements() * element_size());
}

void Tensor::fill_with_junk() const {
  std::memset(bytes.data(), static_cast<int>(junk_for(type)), bytes.size());
}

std::byte* Tensor::row(int64_t matrix, int64_t i) const {
  return bytes.data() + (starts[matrix] + i * row_stride) * element_size();
}

void Tensor::read_row(int64_t matrix, int64_t i, void* dense) const {
  copy(dense, 1, row(matrix, i), col_stride, columns, element_size());
}

void Tensor::write_row(int64_t matrix, int64_t i, const void* dense) const {
  copy(row(matrix, i), col_stride, dense, 1, columns, element_size());
}

std::byte junk_for(gemm8_type type) { return std::byte(ref::is_integer(type) ? 0xDB : 0xFF); }

Tensor tensor_of(const Operand& operand, Shape result, std::span<const int64_t> batch_dims) {
  Matrix layout{operand.type, operand.row_stride, operand.col_stride, operand.batch_strides};
  if (operand.form == GEMM8_MATRIX) return {layout, result, batch_dims};
  layout.row_stride = layout.col_stride = 1;
  const Shape shape{operand.form == GEMM8_PER_ROW ? result.rows : 1,
                    operand.form == GEMM8_PER_COLUMN ? result.columns : 1};
  return {layout, shape, batch_dims};
}

}  // namespace gemm8::driver
