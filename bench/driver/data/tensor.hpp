// Where the elements of a strided batch of matrices lie.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

struct Tensor {
  gemm8_type type = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;  // in elements
  int64_t col_stride = 0;
  std::vector<int64_t> starts;  // of each distinct matrix, the last batch dimension fastest
  std::span<std::byte> bytes;

  Tensor() = default;
  Tensor(const Matrix& layout, Shape shape, std::span<const int64_t> batch_dims);

  // Adds a batch dimension, as the fastest.
  void repeat(int64_t count, int64_t stride);

  int64_t elements() const { return std::ssize(starts) * rows * columns; }
  int64_t element_size() const;
  size_t span_bytes() const;  // from the first element to the end of the last
  bool has_padding() const;
  void fill_with_junk() const;
  std::byte* row(int64_t matrix, int64_t i) const;

  // Between row i of a matrix and `columns` consecutive elements.
  void read_row(int64_t matrix, int64_t i, void* dense) const;
  void write_row(int64_t matrix, int64_t i, const void* dense) const;
};

// What fills padding, and outputs before a call. In a float type it is a NaN that gemm8 never
// stores.
std::byte junk_for(gemm8_type type);

// The operand of a result of this shape, as a matrix with 1 for each size that it repeats along.
Tensor tensor_of(const Operand& operand, Shape result, std::span<const int64_t> batch_dims);

}  // namespace gemm8::driver
