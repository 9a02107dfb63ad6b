// Packs the layouts in which ONNX holds weights.
#pragma once

#include <optional>

#include "tensor.hpp"

namespace gemm8::ort {

// Bytes of k x n, or of n x k. The zero points here and below are scalar or per column.
Packed pack_matrix(const Tensor& b, bool is_transposed, const std::optional<Tensor>& zero_point);
// Bytes of [out channels, in channels of a group, the spatial axes...].
Packed pack_filter(const Tensor& filter, Convolution geometry,
                   const std::optional<Tensor>& zero_point);

// Codes of a few bits, which fill each byte from its low end, with a scale for each block of K.
struct BlockedWeights {
  int64_t k, n, block_size, bits;
  gemm8_type code_type;  // u8 or s8
  const void* codes;
  Tensor scales;
  const void* zero_points;  // codes too, or null

  int64_t blocks() const { return (k + block_size - 1) / block_size; }
  // Of one column, in MatMulNBits.
  int64_t zero_point_bytes() const { return (blocks() * bits + 7) / 8; }
};

// MatMulNBits: each array has a row for each column. The zero point is mid-range by default.
Packed pack_by_columns(BlockedWeights weights);
// DequantizeLinear: each array has a row for each k, or for each block. The default is 0.
Packed pack_by_rows(BlockedWeights weights);

}  // namespace gemm8::ort
