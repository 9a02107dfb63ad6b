// Making grouped weights, taking them apart, and their files.
#include <algorithm>
#include <cmath>

#include "tests/grouped/weights.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

gemm8_status status_of(const gemm8_pack_desc& desc) {
  gemm8_packed* packed = nullptr;
  const gemm8_status status = gemm8_pack(&desc, &packed);
  gemm8_packed_destroy(packed);
  return status;
}

TEST(GroupedPacking, AnyBytesOfAGgufTensorComeBackBitForBit) {
  Random random;
  for (const ref::GgufBlock& block : ref::gguf_blocks()) {
    const std::vector<uint8_t> tensor = random.bytes<uint8_t>(size_t{3} * 37 * block.bytes);
    const Weights b = gguf_weights(block, int64_t{3} * block.weights, tensor);
    EXPECT_TRUE(std::ranges::equal(b.packed.unpack_gguf(), std::as_bytes(std::span(tensor))))
        << b.name;
    EXPECT_EQ(b.packed.info().gguf_type, b.name);
  }
}

TEST(GroupedPacking, EveryFormatIsDequantizedSavedAndSelected) {
  Random random;
  const int32_t columns[] = {34, 0, 16, 16, 15};
  for (const Weights& b : weights_of_each_format(300, 35, random)) {
    const std::vector<float> expected = b.reference.dequantize();
    EXPECT_EQ(b.packed.info().span, b.reference.span) << b.name;
    const std::vector<std::byte> image = b.packed.serialize();
    const Packed opened = Packed::deserialize(image.data(), image.size());
    EXPECT_TRUE(same_floats(dequantized(opened), expected)) << b.name;
    std::vector<float> chosen;
    for (int64_t k = 0; k < b.reference.k; ++k) {
      for (const int32_t column : columns) chosen.push_back(expected[k * 35 + column]);
    }
    EXPECT_TRUE(same_floats(dequantized(opened.select(columns, 5)), chosen)) << b.name;
  }
}

TEST(GroupedPacking, TakesLittleMoreThanTheTensor) {
  for (const ref::GgufBlock& block : ref::gguf_blocks()) {
    const std::string type(block.type);
    const size_t source = size_t{4096} * 4096 / block.weights * block.bytes;
    const gemm8_pack_desc desc{
        .size = sizeof desc, .k = 4096, .n = 4096, .gguf_type = type.c_str(), .gguf_bytes = source};
    size_t bytes = 0;
    ASSERT_OK(gemm8_pack_size(&desc, &bytes));
    EXPECT_LE(bytes, source + source / 20) << block.type;
  }
}

TEST(GroupedPacking, FloatsGetAScaleForEachGroup) {
  std::vector<float> b(40);
  std::ranges::copy(std::array{14.0F, 1.0F, 5.0F, -3.0F}, b.begin());
  std::ranges::copy(std::array{-1.0F, 2.75F, NAN, INFINITY}, &b[16]);
  gemm8_pack_desc desc{.size = sizeof desc,
                       .k = 40,
                       .n = 1,
                       .b = row_major(b.data()),
                       .quantization = {GEMM8_RANGE_SYMMETRIC},
                       .k_group = 16,
                       .bits = 4};
  std::vector<int8_t> codes(40), expected(40);
  Packed(desc).unpack(row_major(codes.data()));
  std::ranges::copy(std::array{7, 0, 2, -2}, expected.begin());
  std::ranges::copy(std::array{-3, 7, 0, 7}, &expected[16]);
  EXPECT_EQ(codes, expected);

  desc.quantization.range = GEMM8_RANGE_ASYMMETRIC;
  const std::vector<float> values = dequantized(Packed(desc));
  EXPECT_TRUE(
      same_floats(std::span(values).subspan(16, 5), std::array{-1.0F, 2.75F, 0.0F, 2.75F, 0.0F}));
  desc.refuse_nan = 1;
  EXPECT_REFUSED(status_of(desc), "NaN");
}

// Where a code lies, in bits.
int64_t place_of(const gemm8_pack_desc& desc, int64_t i, int64_t j) {
  constexpr int kAwqPlaces[] = {0, 4, 1, 5, 2, 6, 3, 7};
  const int64_t per_word = 32 / desc.bits;
  if (desc.code_layout == GEMM8_CODES_GPTQ) {
    return (i / per_word * desc.n + j) * 32 + i % per_word * desc.bits;
  }
  if (desc.code_layout == GEMM8_CODES_AWQ) return (i * desc.n + j / 8 * 8 + kAwqPlaces[j % 8]) * 4;
  return (i * desc.b.row_stride + j * desc.b.col_stride) *
         (desc.code_layout == GEMM8_CODES_BYTES ? 8 : desc.bits);
}

// Lays out random weights as `desc` says, ending at a guard page, and expects them back.
void check_layout(gemm8_pack_desc desc, Random& random) {
  const int bits = static_cast<int>(desc.bits), half = 1 << (bits - 1);
  const int mask = desc.code_layout == GEMM8_CODES_BYTES ? 255 : 2 * half - 1;
  std::vector<uint8_t> weights(desc.k * desc.n), back(weights.size());
  const size_t size = place_of(desc, desc.k - 1, desc.n - 1) / 8 + 1;
  const GuardedMemory memory(size);
  auto* source = memory.place<uint8_t>(size);
  std::ranges::copy(random.bytes<uint8_t>(size), source);
  for (int64_t i = 0; i < desc.k * desc.n; ++i) {
    const int weight = random.between(0, 2 * half - 1) - (desc.b.type == GEMM8_S8 ? half : 0);
    const int64_t place = place_of(desc, i / desc.n, i % desc.n);
    weights[i] = static_cast<uint8_t>(weight);
    source[place / 8] &= ~(mask << place % 8);
    source[place / 8] |= ((weight + desc.biased_codes * half) & mask) << place % 8;
  }
  desc.b.data = source;
  Packed(desc).unpack({back.data(), desc.b.type});
  EXPECT_TRUE(back == weights) << "layout " << desc.code_layout << ", " << bits << " bits, k "
                               << desc.k << ", strides " << desc.b.row_stride << " and "
                               << desc.b.col_stride;
}

TEST(GroupedPacking, EveryLayoutOfCodesGivesTheSameWeights) {
  constexpr int64_t kN = 40;
  Random random;
  const float scale = 1;
  for (const int64_t k : {288, 301}) {
    std::vector<int32_t> groups(k);
    for (int64_t i = 0; i < k; ++i) groups[i * 11 % k] = static_cast<int32_t>(i / 32);
    for (const int64_t bits : {2, 4, 8}) {
      for (int form = 0; form < 4; ++form) {
        const auto check = [&](gemm8_code_layout layout, int64_t row_stride, int64_t col_stride) {
          check_layout({.size = sizeof(gemm8_pack_desc),
                        .k = k,
                        .n = kN,
                        .b = {nullptr, form < 2 ? GEMM8_U8 : GEMM8_S8, row_stride, col_stride},
                        .scale = {&scale, GEMM8_F32, GEMM8_SCALAR},
                        .k_group = 32,
                        .bits = bits,
                        .code_layout = layout,
                        .biased_codes = form == 3 ? 1 : 0,
                        .row_groups = form == 1 ? groups.data() : nullptr},
                       random);
        };
        for (const gemm8_code_layout layout : {GEMM8_CODES_BYTES, GEMM8_CODES_DENSE}) {
          check(layout, kN, 1);
          check(layout, kN + 1, 1);
          check(layout, 1, k);
          check(layout, 1, 304);
          check(layout, 2, 2 * k);
        }
        check(GEMM8_CODES_GPTQ, 0, 0);
        if (bits == 4) check(GEMM8_CODES_AWQ, 0, 0);
      }
    }
  }
}

TEST(GroupedPacking, ScalesZeroPointsAndGroupsComeBackBitForBit) {
  constexpr int64_t kK = 100, kN = 19, kCount = 2, kSize = 3 * kN, kCodes = kK * kN;
  Random random;
  const std::vector<int8_t> b = random.bytes<int8_t>(kCount * kCodes);
  const std::vector<uint8_t> scales = random.bytes<uint8_t>(kCount * kSize * 4);
  const std::vector<int8_t> zero_points = random.bytes<int8_t>(kCount * kSize);
  std::vector<int32_t> groups(kK), groups_back(kK), zero_points_back(kCount * kSize);
  for (int i = 0; i < kK; ++i) groups[i * 7 % kK] = i / 48;
  for (const gemm8_type type : {GEMM8_F32, GEMM8_BF16, GEMM8_F16}) {
    const Packed packed({.size = sizeof(gemm8_pack_desc),
                         .k = kK,
                         .n = kN,
                         .count = kCount,
                         .b = {b.data(), GEMM8_S8, 0, 0, &kCodes},
                         .scale = {scales.data(), type, GEMM8_MATRIX, 0, 0, &kSize},
                         .zero_point = {zero_points.data(), GEMM8_S8, GEMM8_MATRIX, 0, 0, &kSize},
                         .k_group = 48,
                         .row_groups = groups.data()});
    EXPECT_EQ(packed.info().group_scale_type, type);
    EXPECT_EQ(packed.info().has_group_zero_points, 1);
    std::vector<uint8_t> back(kCount * kSize * size_of(type));
    gemm8_output to_scales{back.data(), type, 0, 0, &kSize};
    const gemm8_output to_zero_points{zero_points_back.data(), GEMM8_S32, 0, 0, &kSize};
    packed.unpack_groups(&to_scales, &to_zero_points, groups_back.data());
    EXPECT_TRUE(std::ranges::equal(back, std::span(scales).first(back.size())));
    EXPECT_TRUE(std::ranges::equal(zero_points_back, zero_points));
    EXPECT_EQ(groups_back, groups);
    to_scales.type = GEMM8_S32;
    EXPECT_REFUSED(gemm8_unpack_groups(packed.get(), &to_scales, nullptr, nullptr), "scales.type");
  }
  const Packed plain = Packed::pack(kK, kN, row_major(b.data()));
  EXPECT_REFUSED(gemm8_unpack_groups(plain.get(), nullptr, nullptr, nullptr), "no groups");
  const Packed gguf = Packed::gguf(32, 1, "Q4_0", b.data(), 18);
  EXPECT_REFUSED(gemm8_unpack_groups(gguf.get(), nullptr, nullptr, nullptr), "GGUF");
}

TEST(GroupedPacking, TheCallersMemoryGetsTheSerializedForm) {
  Random random;
  const std::vector<int8_t> b = random.bytes<int8_t>(size_t{96} * 20);
  const float scale = 0.5F;
  const gemm8_pack_desc plain{.size = sizeof plain,
                              .k = 90,
                              .n = 20,
                              .b = row_major(b.data()),
                              .scale = {&scale, GEMM8_F32, GEMM8_SCALAR}};
  const gemm8_pack_desc gguf{.size = sizeof gguf,
                             .k = 64,
                             .n = 20,
                             .b = {b.data()},
                             .gguf_type = "Q4_0",
                             .gguf_bytes = 720};
  gemm8_pack_desc grouped = plain;
  grouped.k_group = 32;
  const GuardedMemory memory(1 << 16);
  for (const gemm8_pack_desc& desc : {plain, gguf, grouped}) {
    const std::vector<std::byte> image = Packed(desc).serialize();
    const std::span buffer(memory.place(image.size()), image.size());
    std::ranges::fill(buffer, std::byte{0xA5});
    EXPECT_REFUSED(gemm8_pack_into(&desc, buffer.data(), buffer.size() - 1, nullptr), "need");
    EXPECT_REFUSED(gemm8_pack_into(&desc, &buffer[32], buffer.size(), nullptr), "multiple of 64");
    EXPECT_EQ(std::ranges::count(buffer, std::byte{0xA5}), std::ssize(buffer));
    const Packed packed = Packed::pack_into(desc, buffer.data(), buffer.size());
    EXPECT_TRUE(std::ranges::equal(buffer, image));
    EXPECT_TRUE(same_floats(dequantized(packed), dequantized(Packed(desc))));
  }

  std::byte* buffer = memory.place(1 << 16);
  gemm8_packed* opened = nullptr;
  ASSERT_OK(gemm8_pack_into(&grouped, buffer, 1 << 16, nullptr));
  grouped.bits = 4;
  EXPECT_REFUSED(gemm8_pack_into(&grouped, buffer, 1 << 16, nullptr), "from -8 to 7");
  EXPECT_REFUSED(gemm8_packed_deserialize(buffer, 1 << 16, GEMM8_OPEN_SKIP_CHECKSUM, &opened),
                 "magic", GEMM8_BAD_FORMAT);
}

TEST(GroupedPacking, ABadTensorIsRefusedWithItsCause) {
  const std::vector<uint8_t> tensor(289);
  const auto status = [&](int64_t k, const char* type, size_t bytes, int64_t bits = 0) {
    return status_of({.size = sizeof(gemm8_pack_desc),
                      .k = k,
                      .n = 2,
                      .b = {tensor.data()},
                      .bits = bits,
                      .gguf_type = type,
                      .gguf_bytes = bytes});
  };
  EXPECT_OK(status(256, "q4_k", 288));
  EXPECT_REFUSED(status(256, "Q4_K", 287), "truncated");
  EXPECT_REFUSED(status(256, "Q4_K", 289), "too long");
  EXPECT_REFUSED(status(256, "IQ2_XS", 288), "\"IQ2_XS\" is unknown");
  EXPECT_REFUSED(status(224, "Q4_K", 288), "do not divide");
  EXPECT_REFUSED(status(256, "Q4_K", 288, 4), "beside gguf_type");
  EXPECT_REFUSED(status(256, nullptr, 288), "gguf_bytes");

  const Packed packed = Packed::gguf(256, 2, "Q4_K", tensor.data(), 288);
  std::vector<uint8_t> out(512);
  EXPECT_REFUSED(gemm8_unpack_gguf(packed.get(), out.data(), 287), "buffer_size");
  const gemm8_output codes = row_major(out.data());
  EXPECT_REFUSED(gemm8_unpack(packed.get(), &codes), "f32");
}

TEST(GroupedPacking, BadGroupsAreRefusedWithTheirCause) {
  const std::vector<int8_t> b(64, 8);
  const float scale = 1;
  const int32_t zero_point = 128;
  const gemm8_pack_desc valid{.size = sizeof valid,
                              .k = 64,
                              .n = 1,
                              .b = row_major(b.data()),
                              .scale = {&scale, GEMM8_F32, GEMM8_SCALAR},
                              .k_group = 32};
  const auto status = [&](auto&& change) {
    gemm8_pack_desc desc = valid;
    change(desc);
    return status_of(desc);
  };
  EXPECT_OK(status_of(valid));
  EXPECT_REFUSED(status([](auto& x) { x.bits = 4; }), "from -8 to 7");
  EXPECT_REFUSED(status([](auto& x) { x.bits = 3; }), "2, 4 or 8");
  EXPECT_REFUSED(status([](auto& x) { x.k_group = 30; }), "multiple of 4");
  EXPECT_REFUSED(status([](auto& x) { x.k_group = 20, x.bits = 4; }), "multiple of 8");
  EXPECT_REFUSED(status([](auto& x) { x.code_layout = 4; }), "code_layout");
  EXPECT_REFUSED(status([](auto& x) { x.code_layout = GEMM8_CODES_AWQ; }), "AWQ");
  EXPECT_REFUSED(status([](auto& x) { x.code_layout = GEMM8_CODES_GPTQ, x.b.row_stride = 1; }),
                 "strides");
  EXPECT_REFUSED(status([](auto& x) { x.biased_codes = 1, x.b.type = GEMM8_U8; }), "s8");
  EXPECT_REFUSED(status([](auto& x) { x.biased_codes = 1, x.k_group = 0; }), "needs a k_group");
  EXPECT_REFUSED(status([](auto& x) { x.k_group = 0, x.bits = 4; }), "needs a k_group");
  EXPECT_REFUSED(status([](auto& x) { x.scale = {}; }), "no scale");
  EXPECT_REFUSED(status([](auto& x) { x.scale.type = GEMM8_S32; }), "scale.type");
  EXPECT_REFUSED(status([&](auto& x) {
                   x.zero_point = {&zero_point, GEMM8_S32, GEMM8_SCALAR};
                 }),
                 "from -128 to 127");
  EXPECT_REFUSED(gemm8_unpack_gguf(Packed(valid).get(), nullptr, 0), "GGUF");
}

// A sanitizer sees the reads of the ones that open.
TEST(GroupedPacking, AnImageWithAnyHeaderByteChangedIsRefusedOrSafe) {
  Random random;
  const ref::GgufBlock& block = block_of("Q4_0");
  const Weights weights[] = {gguf_weights(block, 64, random_tensor(block, 64, 3, random)),
                             plain_weights({GEMM8_U8, 4, 32, GEMM8_F16, true}, 64, 3, random)};
  int refused = 0;
  for (const Weights& b : weights) {
    for (int place = 24; place < 152; ++place) {
      for (const int value : {0, 1, 2, 4, 5, 8, 16, 20, 255}) {
        std::vector<std::byte> image = b.packed.serialize();
        image[place] = static_cast<std::byte>(value);
        gemm8_packed* opened = nullptr;
        const gemm8_status status =
            gemm8_packed_deserialize(image.data(), image.size(), GEMM8_OPEN_SKIP_CHECKSUM, &opened);
        if (status == GEMM8_OK) {
          EXPECT_LE(dequantized(Packed(opened)).size(), 64U * 16);
        } else {
          EXPECT_EQ(status, GEMM8_BAD_FORMAT);
          ++refused;
        }
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace gemm8::test
