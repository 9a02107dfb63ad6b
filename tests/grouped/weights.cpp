#include "tests/grouped/weights.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace gemm8::test {

const ref::GgufBlock& block_of(std::string_view type) {
  return *std::ranges::find(ref::gguf_blocks(), type, &ref::GgufBlock::type);
}

void set_scales(const ref::GgufBlock& block, uint8_t* bytes, uint16_t bits) {
  std::memcpy(bytes + block.d, &bits, block.type == "MXFP4" ? 1 : 2);
  if (block.e >= 0) std::memcpy(bytes + block.e, &bits, 2);
}

std::vector<uint8_t> random_tensor(const ref::GgufBlock& block, int64_t k, int64_t n,
                                   Random& random) {
  std::vector<uint8_t> tensor = random.bytes<uint8_t>(k * n / block.weights * block.bytes);
  for (size_t start = 0; start < tensor.size(); start += block.bytes) {
    if (block.type == "MXFP4") {
      tensor[start] = random.between(118, 126);
      continue;
    }
    store(&tensor[start + block.d], GEMM8_F16, random.real(-0.01F, 0.01F));
    if (block.e >= 0) store(&tensor[start + block.e], GEMM8_F16, random.real(-0.1F, 0.1F));
  }
  return tensor;
}

Weights gguf_weights(const ref::GgufBlock& block, int64_t k, std::span<const uint8_t> tensor) {
  const std::string name(block.type);
  const int64_t n = std::ssize(tensor) / block.bytes * block.weights / k;
  return {name, Packed::gguf(k, n, name.c_str(), tensor.data(), tensor.size()),
          ref::decode_gguf(block, k, n, tensor.data())};
}

Weights plain_weights(const Plain& plain, int64_t k, int64_t n, Random& random) {
  const int64_t groups = (k + plain.k_group - 1) / plain.k_group;
  const int least = plain.type == GEMM8_S8 ? -(1 << (plain.bits - 1)) : 0;
  const int scale_size = size_of(plain.scale_type);
  std::vector<uint8_t> codes(k * n), scales(groups * n * scale_size);
  std::vector<int32_t> zero_points(groups * n);
  for (int64_t i = 0; i < groups * n; ++i) {
    store(&scales[i * scale_size], plain.scale_type, random.real(-0.1F, 0.1F));
    if (plain.has_zero_points) zero_points[i] = least + random.between(0, 255);
  }
  int64_t span = 256;
  const bool is_rounded = plain.k_group >= k && plain.k_group % 16 != 0;
  while ((is_rounded ? (plain.k_group + 31) / 32 * 32 : plain.k_group) % span != 0) span /= 2;
  ref::GroupedWeights reference{k, n, span, false, std::vector<ref::GroupedWeight>(k * n)};
  for (int64_t i = 0; i < k * n; ++i) {
    const int code = least + random.between(0, (1 << plain.bits) - 1);
    const int64_t group = i / n / plain.k_group * n + i % n;
    codes[i] = static_cast<uint8_t>(code);
    reference.values[i % n * k + i / n] = {
        .q = code - zero_points[group],
        .d = static_cast<float>(load(&scales[group * scale_size], plain.scale_type))};
  }
  gemm8_pack_desc desc{.size = sizeof desc,
                       .k = k,
                       .n = n,
                       .b = {codes.data(), plain.type},
                       .scale = {scales.data(), plain.scale_type, GEMM8_MATRIX},
                       .k_group = plain.k_group,
                       .bits = plain.bits};
  if (plain.has_zero_points) desc.zero_point = {zero_points.data(), GEMM8_S32, GEMM8_MATRIX};
  return {std::to_string(plain.bits) + " bits of " + name_of(plain.type) + " in groups of " +
              std::to_string(plain.k_group) + (plain.has_zero_points ? " with zero points" : ""),
          Packed(desc), reference};
}

std::vector<Weights> weights_of_each_format(int64_t k, int64_t n, Random& random) {
  std::vector<Weights> all;
  for (const ref::GgufBlock& block : ref::gguf_blocks()) {
    const int64_t depth = (k + block.weights - 1) / block.weights * block.weights;
    all.push_back(gguf_weights(block, depth, random_tensor(block, depth, n, random)));
  }
  for (const int bits : {2, 4, 8}) {
    for (const int64_t group :
         std::initializer_list<int64_t>{32 / bits, 16, 32, 48, 64, 128, 512, k}) {
      for (int form = 0; form < 3; ++form) {
        const gemm8_type type = form == 0 || (form == 2 && group < 64) ? GEMM8_S8 : GEMM8_U8;
        const gemm8_type scale_type = GEMM8_F32 + random.between(0, 2);
        all.push_back(plain_weights({type, bits, group, scale_type, form == 2}, k, n, random));
      }
    }
  }
  return all;
}

std::vector<float> dequantized(const Packed& packed) {
  const gemm8_packed_info info = packed.info();
  const int64_t stride = info.k * info.n;
  std::vector<float> values(info.count * stride);
  packed.unpack({values.data(), GEMM8_F32, 0, 0, &stride});
  return values;
}

testing::AssertionResult same_floats(std::span<const float> got, std::span<const float> expected) {
  if (got.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::bit_cast<uint32_t>(got[i]) == std::bit_cast<uint32_t>(expected[i])) continue;
    if (std::isnan(got[i]) && std::isnan(expected[i])) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << got[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace gemm8::test
