// Finding scales, packing, unpacking and selecting, through the API and against the oracle.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <random>

#include "gemm8/gemm8.hpp"
#include "ref/oracle.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8 {
namespace {

constexpr gemm8_range kFoundRanges[] = {GEMM8_RANGE_SYMMETRIC, GEMM8_RANGE_SYMMETRIC_FULL,
                                        GEMM8_RANGE_ASYMMETRIC};

template <class T>
std::vector<T> random_values(size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 256) - 128);
  return values;
}

template <class T>
std::vector<T> copy_of(const T* values, int64_t count) {
  return {values, values + count};
}

// These entries take no context, so the cap picks their ISA.
class Weights : public test::IsaTest {
 protected:
  void SetUp() override {
    IsaTest::SetUp();
    ASSERT_OK(gemm8_set_max_isa(isa()));
  }
  void TearDown() override { ASSERT_OK(gemm8_set_max_isa(best_)); }

  // Mostly near 1, with NaN and infinities among them, and against a guard page.
  gemm8_matrix floats(gemm8_type type, int64_t rows, int64_t columns, bool by_rows) {
    const int64_t size = type == GEMM8_F32 ? 4 : 2;
    const int64_t count = rows * columns;
    std::byte* data = memory_.place(count * size);
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t one = type == GEMM8_F16 ? 0x34000000 : 0x3E000000;
      uint32_t bits = (random_() & (type == GEMM8_F16 ? 0x8FFFFFFF : 0x81FFFFFF)) + one;
      if (random_() % 97 == 0) bits |= 0x7FFF0000;
      if (random_() % 499 == 0)
        bits = (bits & 0x80000000) | (type == GEMM8_F16 ? 0x7C000000 : 0x7F800000);
      std::copy_n(reinterpret_cast<std::byte*>(&bits) + 4 - size, size, data + i * size);
    }
    return {data, type, by_rows ? columns : 1, by_rows ? 1 : rows, nullptr};
  }

 private:
  gemm8_isa best_ = gemm8_get_isa();
  test::GuardedMemory memory_{1 << 20};
  std::mt19937 random_;
};
GEMM8_FOR_EACH_ISA(Weights);

TEST_P(Weights, FoundScalesAreTheOracles) {
  for (const auto& [m, n] :
       {std::pair{1, 1}, {1, 7}, {3, 8}, {9, 1}, {17, 33}, {41, 139}, {539, 5}}) {
    for (int variant = 0; variant < 6; ++variant) {
      const gemm8_matrix input = floats(GEMM8_F32 + variant % 3, m, n, variant % 2 == 0);
      for (const gemm8_range range : kFoundRanges) {
        for (const gemm8_form form : {GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN}) {
          const ref::Quantized expected = ref::quantize(m, n, input, {range, form, 0, 0}, {}, {});
          std::vector<float> scales(expected.scales.size());
          std::vector<int32_t> zero_points(scales.size(), -1);
          ASSERT_OK(gemm8_find_quantization(m, n, &input, range, form, scales.data(),
                                            zero_points.data()));
          ASSERT_EQ(scales, expected.scales) << m << " x " << n << ", variant " << variant;
          ASSERT_EQ(zero_points, expected.zero_points);
        }
      }
    }
  }
}

TEST_P(Weights, OddRowsHaveTheDocumentedScales) {
  const struct {
    float first, second;
    gemm8_range range;
    float scale;
    int32_t zero_point;
  } rows[] = {
      {0, -0.0F, GEMM8_RANGE_ASYMMETRIC, 1, 0},
      {NAN, INFINITY, GEMM8_RANGE_SYMMETRIC, 1, 0},
      {-FLT_MIN, 0, GEMM8_RANGE_ASYMMETRIC, 1, 0},
      {-INFINITY, -254, GEMM8_RANGE_SYMMETRIC, 2, 0},
      {-256, 127, GEMM8_RANGE_SYMMETRIC_FULL, 2, 0},
      {-2.5, 252.5, GEMM8_RANGE_ASYMMETRIC, 1, 2},
      {-510, -1, GEMM8_RANGE_ASYMMETRIC, 2, 255},
      {-0x1.fep127F, 0x1.fep127F, GEMM8_RANGE_ASYMMETRIC, 0x1p121F, 128},
  };
  for (const auto& row : rows) {
    for (int place = 0; place < 42; ++place) {
      float values[43] = {};
      values[place] = row.first;
      values[place + 1] = row.second;
      const gemm8_matrix input = row_major(values);
      float scale = 0;
      int32_t zero_point = -1;
      ASSERT_OK(gemm8_find_quantization(1, 43, &input, row.range, 0, &scale, &zero_point));
      ASSERT_EQ(std::pair(scale, zero_point), std::pair(row.scale, row.zero_point)) << row.first;
    }
  }
}

TEST_P(Weights, FloatsAreQuantizedAsTheOracleDoes) {
  const int32_t zero_point = 131;
  for (const auto& [k, n] : {std::pair{1, 1}, {5, 17}, {67, 33}, {1100, 19}, {70, 300}}) {
    std::vector<float> given(n);
    for (int j = 0; j < n; ++j) given[j] = 0x1p-7F * static_cast<float>(1 + j % 5);
    for (int variant = 0; variant < 6; ++variant) {
      Sized<gemm8_pack_desc> desc;
      desc.k = k;
      desc.n = n;
      desc.b = floats(GEMM8_F32 + variant % 3, k, n, variant % 2 == 0);
      for (const gemm8_quantization how : {symmetric(GEMM8_SCALAR),
                                           symmetric(GEMM8_PER_COLUMN),
                                           asymmetric(GEMM8_SCALAR),
                                           asymmetric(GEMM8_PER_COLUMN),
                                           {0, 0, GEMM8_S8, 1},
                                           {0, 0, GEMM8_U8, 0}}) {
        desc.quantization = how;
        desc.scale = how.range == 0 ? per_column(given.data()) : gemm8_operand{};
        desc.zero_point = how.type == GEMM8_U8 ? scalar(&zero_point) : gemm8_operand{};
        const ref::Quantized expected =
            ref::quantize(k, n, desc.b, how, desc.scale, desc.zero_point);
        const Packed packed(desc);
        std::vector<uint8_t> bytes(expected.bytes.size());
        packed.unpack({bytes.data(), expected.type, 0, 0, nullptr});
        ASSERT_EQ(bytes, expected.bytes) << k << " x " << n << ", variant " << variant;

        // The image, sums and padding included, is that of the same bytes packed as integers.
        const gemm8_operand scales{expected.scales.data(), GEMM8_F32, expected.form};
        const gemm8_operand zero_points{expected.zero_points.data(), GEMM8_S32, expected.form};
        const Packed direct =
            Packed::pack(k, n, {bytes.data(), expected.type}, scales,
                         expected.type == GEMM8_U8 ? zero_points : gemm8_operand{});
        ASSERT_EQ(packed.serialize(), direct.serialize());
      }
    }
  }
}

// Three matrices, each with its own scales and bias, and one zero point for all.
struct Batch {
  static constexpr int64_t kDepth = 70;
  static constexpr int64_t kWidth = 37;
  static constexpr int64_t kCount = 3;
  static constexpr int64_t kMatrixStride = kDepth * kWidth;

  std::vector<int8_t> b = random_values<int8_t>(kCount * kMatrixStride);
  std::vector<float> scales = random_values<float>(kCount * kWidth, 2);
  std::vector<int8_t> bias = random_values<int8_t>(kCount * kWidth, 3);
  uint8_t zero_point = 200;
  gemm8_pack_desc desc{.size = sizeof desc,
                       .k = kDepth,
                       .n = kWidth,
                       .count = kCount,
                       .b = row_major(b.data(), 0, &kMatrixStride),
                       .scale = per_column(scales.data(), &kWidth),
                       .zero_point = scalar(&zero_point),
                       .bias = per_column(bias.data(), &kWidth)};
};

TEST(Packing, KeepsEveryMatrixWithItsVectors) {
  const Batch batch;
  const Packed packed(batch.desc);
  const gemm8_packed_info info = packed.info();
  size_t bytes = 0;
  ASSERT_OK(gemm8_pack_size(&batch.desc, &bytes));
  EXPECT_EQ(bytes, info.bytes);
  std::vector<int8_t> same(batch.b.size());
  packed.unpack(row_major(same.data(), 0, &Batch::kMatrixStride));
  EXPECT_EQ(same, batch.b);
  std::vector<float> real(batch.b.size());
  packed.unpack(col_major(real.data(), Batch::kDepth, &Batch::kMatrixStride));
  for (int64_t column = 0; column < Batch::kCount * Batch::kWidth; ++column) {
    const int64_t matrix = column / Batch::kWidth;
    const int64_t j = column % Batch::kWidth;
    int32_t sum = 0;
    for (int64_t i = 0; i < Batch::kDepth; ++i) {
      const int8_t value = batch.b[matrix * Batch::kMatrixStride + i * Batch::kWidth + j];
      sum += value;
      ASSERT_EQ(real[column * Batch::kDepth + i], (value - 200) * batch.scales[column]);
    }
    EXPECT_EQ(info.column_sums[matrix * info.vector_stride + j], sum);
    EXPECT_EQ(info.bias[matrix * info.vector_stride + j], batch.bias[column]);
  }
}

TEST(Packing, TakesEmptyMatrices) {
  const float bias = 7;
  const Packed flat =
      Packed::quantize(0, 3, {nullptr, GEMM8_F32}, symmetric(GEMM8_PER_COLUMN), scalar(&bias));
  EXPECT_EQ(copy_of(flat.info().scales, 3), std::vector<float>(3, 1));
  EXPECT_EQ(copy_of(flat.info().bias, 3), std::vector<float>(3, 7));
  const std::vector<std::byte> image = Packed::pack(5, 0, {nullptr, GEMM8_U8}).serialize();
  EXPECT_EQ(Packed::deserialize(image.data(), image.size()).info().k, 5);
}

TEST(Packing, BadArgumentsAreNamed) {
  Batch batch;
  gemm8_packed* handle = nullptr;
  const auto pack_with = [&](auto change) {
    gemm8_pack_desc desc = batch.desc;
    change(desc);
    return gemm8_pack(&desc, &handle);
  };
  const int64_t backwards = -1;
  EXPECT_REFUSED(gemm8_pack(nullptr, &handle), "desc is NULL");
  EXPECT_REFUSED(gemm8_pack(&batch.desc, nullptr), "packed is NULL");
  EXPECT_REFUSED(pack_with([](auto& d) { d.size = 0; }), "desc->size");
  EXPECT_REFUSED(pack_with([](auto& d) { d.k = -1; }), "k is -1");
  EXPECT_REFUSED(pack_with([](auto& d) { d.b.data = nullptr; }), "b.data is NULL");
  EXPECT_REFUSED(pack_with([](auto& d) { d.b.type = GEMM8_S32; }), "b.type is s32");
  EXPECT_REFUSED(pack_with([](auto& d) { d.b.row_stride = 36; }), "b.row_stride is 36");
  EXPECT_REFUSED(pack_with([&](auto& d) { d.b.batch_strides = &backwards; }), "b.batch_strides");
  EXPECT_REFUSED(pack_with([](auto& d) { d.bias.form = GEMM8_PER_ROW; }), "bias.form");
  EXPECT_REFUSED(pack_with([](auto& d) { d.k = d.count = INT32_MAX; }), "overflow");
  EXPECT_EQ(handle, nullptr);

  const Packed packed(batch.desc);
  const std::vector<int8_t> before = batch.b;
  const auto unpack = [&](gemm8_type type, const int64_t* strides) {
    const gemm8_output output{batch.b.data(), type, 0, 0, strides};
    return gemm8_unpack(packed.get(), &output);
  };
  EXPECT_REFUSED(unpack(GEMM8_U8, &Batch::kMatrixStride), "b.type is u8");
  EXPECT_REFUSED(unpack(GEMM8_S8, nullptr), "b.batch_strides is NULL");
  EXPECT_REFUSED(unpack(GEMM8_S8, &Batch::kWidth), "overlap");
  EXPECT_EQ(batch.b, before);
}

TEST(Selecting, GivesTheImageOfThoseColumnsPackedAfresh) {
  const Batch batch;
  const Packed packed(batch.desc);
  std::mt19937 random;
  for (const int64_t n : {0, 1, 16, 23, 90}) {
    std::vector<int32_t> columns(n);
    for (int32_t& column : columns) column = static_cast<int32_t>(random() % Batch::kWidth);
    const auto chosen = [&](const auto& values) {
      std::decay_t<decltype(values)> result;
      for (size_t row = 0; row < values.size(); row += Batch::kWidth) {
        for (const int32_t column : columns) result.push_back(values[row + column]);
      }
      return result;
    };
    const auto b = chosen(batch.b);
    const auto scales = chosen(batch.scales);
    const auto bias = chosen(batch.bias);
    const int64_t matrix_stride = Batch::kDepth * n;
    gemm8_pack_desc desc = batch.desc;
    desc.n = n;
    desc.b = row_major(b.data(), 0, &matrix_stride);
    desc.scale = per_column(scales.data(), &n);
    desc.bias = per_column(bias.data(), &n);
    EXPECT_EQ(packed.select(columns.data(), n).serialize(), Packed(desc).serialize()) << n;
  }
}

TEST(Selecting, RefusesAnIndexOutOfRange) {
  const Packed packed(Batch().desc);
  gemm8_packed* selected = nullptr;
  const int32_t columns[] = {36, 37, -1};
  EXPECT_REFUSED(gemm8_packed_select(packed.get(), columns, 2, &selected), "columns[1] is 37");
  EXPECT_REFUSED(gemm8_packed_select(packed.get(), columns + 2, 1, &selected), "columns[0] is -1");
  EXPECT_REFUSED(gemm8_packed_select(packed.get(), nullptr, 1, &selected), "columns is NULL");
  EXPECT_EQ(selected, nullptr);
}

}  // namespace
}  // namespace gemm8
