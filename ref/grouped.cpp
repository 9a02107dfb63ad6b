#include "ref/grouped.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ref/number.hpp"
#include "ref/oracle.hpp"

namespace gemm8::ref {
namespace {

// Field `index` of a byte that is cut into fields of `width` bits, the lowest first.
int field(uint8_t byte, int width, int index) {
  return byte >> (width * index) & ((1 << width) - 1);
}
int signed_byte(uint8_t byte) { return byte < 128 ? byte : byte - 256; }

// The integers of weight k in a block of 32.
GroupedWeight of_small_block(std::string_view type, const uint8_t* block, int k) {
  constexpr int kNonLinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                1,    13,   25,  38,  53,  69,  89,  113};
  constexpr int kFourBitFloats[] = {0, 1, 2, 3, 4, 6, 8, 12};
  const auto low = [&](int start) { return field(block[start + k % 16], 4, k / 16); };
  const auto fifth = [&](int start) { return 16 * field(block[start + k / 8], 1, k % 8); };
  if (type == "Q4_0") return {low(2) - 8};
  if (type == "Q4_1") return {low(4)};
  if (type == "Q5_0") return {low(6) + fifth(2) - 16};
  if (type == "Q5_1") return {low(8) + fifth(4)};
  if (type == "Q8_0") return {signed_byte(block[2 + k])};
  if (type == "IQ4_NL") return {kNonLinear[low(2)]};
  return {kFourBitFloats[low(1) % 8] * (low(1) < 8 ? 1 : -1)};
}

// The same in a block of 256.
GroupedWeight of_large_block(std::string_view type, const uint8_t* block, int k) {
  const auto pair = [&](int start) {
    return field(block[start + 32 * (k / 128) + k % 32], 2, k / 32 % 4);
  };
  const auto bit = [&](int start) { return field(block[start + k % 32], 1, k / 32); };
  if (type == "Q2_K") return {pair(16), field(block[k / 16], 4, 0), field(block[k / 16], 4, 1)};
  if (type == "Q3_K") {
    const int i = k / 16;
    return {pair(32) + 4 * bit(0) - 4,
            field(block[96 + i % 8], 4, i / 8) + 16 * field(block[104 + i % 4], 2, i / 4) - 32};
  }
  if (type == "Q6_K") {
    return {field(block[64 * (k / 128) + k % 64], 4, k / 64 % 2) + 16 * pair(128) - 32,
            signed_byte(block[192 + k / 16])};
  }
  const int i = k / 32;
  const bool has_fifth = type == "Q5_K";
  const int q = field(block[(has_fifth ? 48 : 16) + 32 * (k / 64) + k % 32], 4, i % 2) +
                (has_fifth ? 16 * bit(16) : 0);
  const uint8_t* scales = block + 4;
  if (i < 4) return {q, scales[i] % 64, scales[i + 4] % 64};
  return {q, scales[i + 4] % 16 + 16 * (scales[i - 4] / 64),
          scales[i + 4] / 16 + 16 * (scales[i] / 64)};
}

float half_at(const uint8_t* bytes) { return decode_f16(bytes[0] | bytes[1] << 8); }

// Adds the link that starts at `first` to one row of results. It may lie past the end of K.
void add_link(const GroupedWeights& b, int64_t first, int64_t link, const int32_t* a, float a_scale,
              float* x) {
  for (int64_t j = 0; j < b.n; ++j) {
    const GroupedWeight* w = &b.values[j * b.k];
    int64_t products = 0, offsets = 0;
    for (int64_t i = first; i < std::min(first + link, b.k); ++i) {
      products += int64_t{a[i]} * w[i].s * w[i].q;
      offsets += int64_t{a[i]} * w[i].t;
    }
    w += first / b.span * b.span;
    x[j] = std::fma(static_cast<float>(products), a_scale * w->d, x[j]);
    if (b.has_offsets) x[j] = std::fma(a_scale * static_cast<float>(offsets), w->e, x[j]);
  }
}

}  // namespace

std::vector<float> GroupedWeights::dequantize() const {
  std::vector<float> result(k * n);
  for (int64_t i = 0; i < k * n; ++i) {
    const GroupedWeight& w = values[i % n * k + i / n];
    result[i] = w.d * static_cast<float>(w.s) * static_cast<float>(w.q);
    if (has_offsets) result[i] += w.e * static_cast<float>(w.t);
  }
  return result;
}

std::vector<float> GroupedWeights::multiply(const GroupedRows& a) const {
  std::vector<float> x(a.m * n);
  const int64_t links = (k + a.link - 1) / a.link, end = (k + span - 1) / span * span;
  for (int64_t i = 0; i < a.m; ++i) {
    for (int64_t first = 0; first < end; first += a.link) {
      const float scale = first < k ? a.scales[i * links + first / a.link] : 1;
      add_link(*this, first, a.link, &a.values[i * k], scale, x.data() + i * n);
    }
  }
  return x;
}

std::vector<float> GroupedWeights::multiply(int64_t m, std::span<const int8_t> a) const {
  const int64_t links = (k + span - 1) / span;
  return multiply({m, span, {a.begin(), a.end()}, std::vector<float>(m * links, 1)});
}

std::vector<float> GroupedWeights::multiply(int64_t m, std::span<const float> a) const {
  return multiply(quantize_by_span(m, k, span, a));
}

GroupedRows quantize_by_span(int64_t m, int64_t k, int64_t span, std::span<const float> a) {
  GroupedRows rows{m, span, {}, {}};
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t first = 0; first < k; first += span) {
      const Quantized part = quantize(1, std::min(span, k - first), {&a[i * k + first], GEMM8_F32},
                                      {GEMM8_RANGE_SYMMETRIC}, {}, {});
      for (const uint8_t byte : part.bytes) rows.values.push_back(signed_byte(byte));
      rows.scales.push_back(part.scales[0]);
    }
  }
  return rows;
}

std::span<const GgufBlock> gguf_blocks() {
  static constexpr GgufBlock kBlocks[] = {
      {"Q4_0", 32, 18, 0, -1},     {"Q4_1", 32, 20, 0, 2},    {"Q5_0", 32, 22, 0, -1},
      {"Q5_1", 32, 24, 0, 2},      {"Q8_0", 32, 34, 0, -1},   {"Q2_K", 256, 84, 80, 82},
      {"Q3_K", 256, 110, 108, -1}, {"Q4_K", 256, 144, 0, 2},  {"Q5_K", 256, 176, 0, 2},
      {"Q6_K", 256, 210, 208, -1}, {"IQ4_NL", 32, 18, 0, -1}, {"MXFP4", 32, 17, 0, -1}};
  return kBlocks;
}

GroupedWeights decode_gguf(const GgufBlock& block, int64_t k, int64_t n, const uint8_t* tensor) {
  GroupedWeights result{k, n, block.weights, block.e >= 0, {}};
  const bool is_small = block.weights == 32;
  for (int64_t index = 0; index < k * n / block.weights; ++index, tensor += block.bytes) {
    const float d =
        block.type == "MXFP4" ? std::ldexp(1.0F, tensor[0] - 128) : half_at(tensor + block.d);
    const float e = block.e < 0 ? 0 : half_at(tensor + block.e);
    for (int i = 0; i < block.weights; ++i) {
      GroupedWeight weight = (is_small ? of_small_block : of_large_block)(block.type, tensor, i);
      weight.d = d;
      weight.e = is_small ? e : -e;
      result.values.push_back(weight);
    }
  }
  return result;
}

}  // namespace gemm8::ref
