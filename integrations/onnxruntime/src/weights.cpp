#include "weights.hpp"

#include <algorithm>
#include <cstring>

namespace gemm8::ort {
namespace {

// Symmetric weights often come with zero points of 0, which would cost a correction in each call.
gemm8_operand zero_point_operand(const std::optional<Tensor>& zero_point) {
  if (!zero_point) return {};
  const auto* bytes = static_cast<const uint8_t*>(zero_point->data);
  const auto all_are = [&](uint8_t value) {
    return std::count(bytes, bytes + zero_point->size(), value) == zero_point->size();
  };
  if (all_are(0)) return {};
  return {bytes, zero_point->type, all_are(bytes[0]) ? GEMM8_SCALAR : GEMM8_PER_COLUMN};
}

// Zero points are packed as the weights are, but gemm8 takes a byte for each.
std::vector<uint8_t> unpack_zero_points(const BlockedWeights& weights, int64_t count) {
  const auto* bytes = static_cast<const uint8_t*>(weights.zero_points);
  const int mask = (1 << weights.bits) - 1;
  const int sign = weights.code_type == GEMM8_S8 ? 1 << (weights.bits - 1) : 0;
  std::vector<uint8_t> values(count);
  for (int64_t i = 0, bit = 0; i < count; ++i, bit += weights.bits) {
    values[i] = (((bytes[bit / 8] >> (bit % 8)) & mask) ^ sign) - sign;
  }
  return values;
}

// Scales often come from 16-bit weights, and lose nothing in 16 bits. Those are a tenth less to
// read for each token.
Tensor narrowed(const Tensor& scales) {
  if (scales.type != GEMM8_F32) return scales;
  std::vector<uint16_t> halves(scales.size());
  for (const gemm8_type type : {GEMM8_F16, GEMM8_BF16}) {
    Elementwise(1, scales.size(), {scales.data, scales.type}, {halves.data(), type}).run(serial());
    const std::vector<float> restored = values_of<float>({type, scales.shape, halves.data()});
    if (std::memcmp(restored.data(), scales.data, scales.bytes()) == 0) {
      return copy_of(type, scales.shape, halves.data());
    }
  }
  return scales;
}

// Every array by rows, and no zero points.
gemm8_pack_desc grouped_desc(const BlockedWeights& weights) {
  gemm8_pack_desc desc = Sized<gemm8_pack_desc>();
  desc.k = weights.k;
  desc.n = weights.n;
  desc.k_group = weights.block_size;
  desc.bits = weights.bits;
  desc.code_layout = GEMM8_CODES_DENSE;
  desc.b = {weights.codes, weights.code_type};
  desc.scale = {weights.scales.data, weights.scales.type, GEMM8_MATRIX};
  return desc;
}

}  // namespace

Packed pack_matrix(const Tensor& b, bool is_transposed, const std::optional<Tensor>& zero_point) {
  const int64_t k = b.shape[is_transposed], n = b.shape[!is_transposed];
  const gemm8_matrix matrix = {b.data, b.type, is_transposed ? 1 : n, is_transposed ? k : 1};
  return Packed::pack(k, n, matrix, {}, zero_point_operand(zero_point));
}

Packed pack_filter(const Tensor& filter, Convolution geometry,
                   const std::optional<Tensor>& zero_point) {
  std::vector<uint8_t> moved(filter.size());
  transpose(filter, {filter.type, filter.shape, moved.data(), Layout::kChannelsLast}, serial());
  geometry.filter = moved.data();
  geometry.filter_type = filter.type;
  geometry.filter_zero_point = zero_point_operand(zero_point);
  return Packed::filter(geometry);
}

Packed pack_by_columns(BlockedWeights weights) {
  weights.scales = narrowed(weights.scales);
  gemm8_pack_desc desc = grouped_desc(weights);
  desc.b.row_stride = desc.scale.row_stride = 1;
  desc.b.col_stride = weights.blocks() * weights.block_size;
  desc.scale.col_stride = weights.blocks();
  if (!weights.zero_points) {
    desc.b.type = GEMM8_S8;
    desc.biased_codes = 1;
    return Packed(desc);
  }
  const int64_t stride = weights.zero_point_bytes() * 8 / weights.bits;
  const std::vector<uint8_t> zero_points = unpack_zero_points(weights, weights.n * stride);
  desc.zero_point = col_major(zero_points.data(), stride);
  return Packed(desc);
}

Packed pack_by_rows(BlockedWeights weights) {
  weights.scales = narrowed(weights.scales);
  gemm8_pack_desc desc = grouped_desc(weights);
  if (!weights.zero_points) return Packed(desc);
  const std::vector<uint8_t> zero_points =
      unpack_zero_points(weights, weights.blocks() * weights.n);
  desc.zero_point = {zero_points.data(), weights.code_type, GEMM8_MATRIX};
  return Packed(desc);
}

}  // namespace gemm8::ort
