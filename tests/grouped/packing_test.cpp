// Making grouped weights, taking them apart, and their files.
#include <algorithm>
#include <cmath>

#include "tests/grouped/weights.hpp"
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
  EXPECT_REFUSED(status([](auto& x) { x.k_group = 24; }), "multiple of 16");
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
