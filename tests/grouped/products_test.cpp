// Products with grouped weights. Every ISA must give the oracle's bits.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ref/oracle.hpp"
#include "tests/grouped/weights.hpp"
#include "tests/support/families.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

class Grouped : public IsaTest {
 protected:
  template <class T>
  std::vector<float> multiply(int64_t m, const std::vector<T>& a, const Packed& b) {
    std::vector<float> c(m * b.info().n, 7);
    Matmul(m, row_major(a.data()), b, row_major(c.data())).run(context);
    return c;
  }

  template <class T>
  void check(const Weights& b, const std::vector<T>& a) {
    const int64_t m = std::ssize(a) / b.reference.k;
    EXPECT_TRUE(same_floats(multiply(m, a, b.packed), b.reference.multiply(m, std::span(a))))
        << b.name << ", m = " << m;
  }

  // Bytes with a scale for each `group` values, and a zero point from `zero_points` too.
  void check_groups_of_a(const Weights& b, const std::vector<uint8_t>& a, gemm8_type type,
                         int64_t group, std::span<const int32_t> zero_points) {
    const int64_t k = b.reference.k, m = std::ssize(a) / k, groups = (k + group - 1) / group;
    const std::vector<float> scales = random.reals(m * groups, -2, 2);
    std::vector<int32_t> zeros(m * groups);
    for (size_t i = 0; i < zeros.size() && !zero_points.empty(); ++i) {
      zeros[i] = zero_points[i % zero_points.size()];
    }
    ref::GroupedRows rows{m, std::gcd(group, b.reference.span), {}, {}};
    for (int64_t i = 0; i < m * k; ++i) {
      const int64_t index = i / k * groups + i % k / group;
      rows.values.push_back(static_cast<int32_t>(load(&a[i], type)) - zeros[index]);
      if (i % k % rows.link == 0) rows.scales.push_back(scales[index]);
    }
    std::vector<float> c(m * b.reference.n);
    Matmul call(m, {a.data(), type}, b.packed, row_major(c.data()));
    call.a_scale = {scales.data(), GEMM8_F32, GEMM8_MATRIX, 0, 0, nullptr, group};
    if (!zero_points.empty()) {
      call.a_zero_point = {zeros.data(), GEMM8_S32, GEMM8_MATRIX, 0, 0, nullptr, group};
    }
    call.run(context);
    EXPECT_TRUE(same_floats(c, b.reference.multiply(rows)))
        << b.name << ", with " << name_of(type) << " in groups of " << group;
  }

  Weights random_gguf(std::string_view type, int64_t k, int64_t n) {
    return gguf_weights(block_of(type), k, random_tensor(block_of(type), k, n, random));
  }

  Random random;
};
GEMM8_FOR_EACH_ISA(Grouped);

TEST_P(Grouped, EveryFormatOnFloatsAndBytes) {
  for (const Weights& b : weights_of_each_format(531, 83, random)) {
    check(b, random.reals(8 * b.reference.k, -3, 3));
    check(b, random.bytes<int8_t>(b.reference.k));
  }
}

TEST_P(Grouped, EveryTileAndTailStaysInsideItsOperands) {
  const GuardedMemory for_a(1 << 16), for_b(1 << 16), for_c(1 << 16);
  for (const char* type : {"Q4_0", "Q4_K"}) {
    for (const int64_t n : {1, 8, 15, 16, 17, 32, 41, 48, 63, 64, 65}) {
      const Weights b = random_gguf(type, 256, n);
      const std::vector<std::byte> image = b.packed.serialize();
      std::byte* placed = for_b.place(image.size());
      std::ranges::copy(image, placed);
      const Packed borrowed = Packed::deserialize(placed, image.size(), GEMM8_OPEN_BORROW);
      for (int64_t m = 1; m <= 7; ++m) {
        const std::span a(for_a.place<float>(m * 256), m * 256),
            c(for_c.place<float>(m * n), m * n);
        std::ranges::copy(random.reals(a.size(), -1, 1), a.begin());
        Matmul(m, row_major(a.data()), borrowed, row_major(c.data())).run(context);
        EXPECT_TRUE(same_floats(c, b.reference.multiply(m, a))) << type << ": " << m << " x " << n;
      }
    }
  }
}

// Each block is one byte repeated, so that the sums of like products are as large as they can be.
TEST_P(Grouped, EveryCodeByteWithEveryActivation) {
  for (const ref::GgufBlock& block : ref::gguf_blocks()) {
    std::vector<uint8_t> tensor;
    for (int byte = 0; byte < 256; ++byte) {
      tensor.insert(tensor.end(), block.bytes, byte);
      set_scales(block, &tensor[tensor.size() - block.bytes], 0x3C80);
    }
    std::vector<int8_t> a;
    for (int value = -128; value < 128; ++value) a.insert(a.end(), block.weights, value);
    check(gguf_weights(block, block.weights, tensor), a);
  }
}

TEST_P(Grouped, EveryPlainCodeWithEveryActivation) {
  constexpr int64_t kK = 256;
  const float scale = 1;
  std::vector<int8_t> a;
  for (int value = -128; value < 128; ++value) a.insert(a.end(), kK, value);
  for (const int bits : {2, 4, 8}) {
    for (const gemm8_type type : {GEMM8_U8, GEMM8_S8}) {
      const int n = 1 << bits, least = type == GEMM8_S8 ? -n / 2 : 0;
      std::vector<uint8_t> codes(kK * n);
      for (int i = 0; i < kK * n; ++i) codes[i] = static_cast<uint8_t>(least + i % n);
      const Packed b({.size = sizeof(gemm8_pack_desc),
                      .k = kK,
                      .n = n,
                      .b = {codes.data(), type},
                      .scale = {&scale, GEMM8_F32, GEMM8_SCALAR},
                      .k_group = kK,
                      .bits = bits});
      std::vector<float> expected(size_t{256} * n);
      for (int i = 0; i < 256 * n; ++i) {
        const int64_t sum = kK * (i / n - 128) * (least + i % n);
        expected[i] = static_cast<float>(sum);
      }
      EXPECT_TRUE(same_floats(multiply(256, a, b), expected))
          << bits << " bits of " << name_of(type);
    }
  }
}

TEST_P(Grouped, EveryGroupSize) {
  constexpr int64_t kK = 545;
  const std::vector<float> a = random.reals(2 * kK, -3, 3);
  for (const int bits : {2, 4, 8}) {
    for (int group = 32 / bits; group <= 544; group += 32 / bits) {
      const gemm8_type type = random.between(GEMM8_U8, GEMM8_S8);
      check(plain_weights({type, bits, group, GEMM8_F16, group % 3 == 0}, kK, 3, random), a);
    }
  }
}

TEST_P(Grouped, GroupsOfAWithEveryFormat) {
  constexpr int32_t kZeroPoints[] = {3, -1024, 200, 1024, -77};
  for (const Weights& b : weights_of_each_format(275, 19, random)) {
    const int64_t m = random.between(1, 7), group = int64_t{4} << random.between(0, 6);
    const std::vector<uint8_t> a = random.bytes<uint8_t>(m * b.reference.k);
    check_groups_of_a(b, a, GEMM8_S8, group, {});
    check_groups_of_a(b, a, random.between(GEMM8_U8, GEMM8_S8), 1024 / group, kZeroPoints);
  }
}

TEST_P(Grouped, EveryGroupSizeOfA) {
  constexpr int32_t kZeroPoints[] = {128, 0, 255};
  const std::vector<uint8_t> a = random.bytes<uint8_t>(size_t{2} * 512);
  for (const char* type : {"Q4_1", "Q2_K", "Q5_K", "Q6_K"}) {
    const Weights b = random_gguf(type, 512, 3);
    for (int group = 4; group < 512; group += 4)
      check_groups_of_a(b, a, GEMM8_U8, group, kZeroPoints);
  }
}

TEST_P(Grouped, TheLeastAndGreatestActivationsWithEveryFormat) {
  for (const Weights& b : weights_of_each_format(256, 16, random)) {
    std::vector<int8_t> a(512, -128);
    std::fill_n(a.begin(), 256, 127);
    check(b, a);
  }
}

TEST_P(Grouped, TheLargestSumOfQ6K) {
  std::vector<uint8_t> tensor(210);
  std::fill_n(&tensor[192], 16, 0x80);
  set_scales(block_of("Q6_K"), tensor.data(), 0x3C00);
  const Weights b = gguf_weights(block_of("Q6_K"), 256, tensor);
  EXPECT_EQ(multiply(1, std::vector<int8_t>(256, -128), b.packed)[0], -134217728);
  check_groups_of_a(b, std::vector<uint8_t>(256, 0x80), GEMM8_S8, 256, std::array{1024});
}

TEST_P(Grouped, EveryScale) {
  for (const char* type : {"Q4_1", "MXFP4"}) {
    const ref::GgufBlock& block = block_of(type);
    const int count = block.e >= 0 ? 65536 : 256;
    std::vector<uint8_t> tensor = random.bytes<uint8_t>(size_t{1} * count * block.bytes);
    for (int64_t i = 0; i < count; ++i) set_scales(block, &tensor[i * block.bytes], i);
    const Weights b = gguf_weights(block, 32, tensor);
    const std::vector<float> a = random.reals(32, -1, 1);
    check(b, a);
    for (const float x : multiply(1, a, b.packed)) {
      ASSERT_TRUE(!std::isnan(x) || std::bit_cast<uint32_t>(x) == encode(NAN, GEMM8_F32));
    }
  }
}

TEST_P(Grouped, SpansAreAddedInOrderWithOneFusedRoundingEach) {
  const auto sum = [&](const std::vector<int8_t>& terms, const std::vector<float>& scales) {
    const int64_t k = 16 * std::ssize(terms);
    std::vector<int8_t> b(k);
    for (size_t i = 0; i < terms.size(); ++i) b[16 * i] = terms[i];
    const Packed packed({.size = sizeof(gemm8_pack_desc),
                         .k = k,
                         .n = 1,
                         .b = {b.data(), GEMM8_S8},
                         .scale = {scales.data(), GEMM8_F32, GEMM8_MATRIX},
                         .k_group = 16});
    return multiply(1, std::vector<int8_t>(k, 1), packed)[0];
  };
  EXPECT_EQ(sum({1, 1, 1, -1}, {0x1p24F, 1, 1, 0x1p24F}), 0);
  EXPECT_EQ(sum({-3, 3}, {1, 1 + 0x1p-23F}), 3 * 0x1p-23F);
}

TEST_P(Grouped, BlocksAndThreadsChangeNoBit) {
  context = with_tiny_caches(context_for(isa(), 3));
  for (const char* type : {"Q4_0", "Q5_1", "Q6_K"}) {
    check(random_gguf(type, 768, 150), random.reals(size_t{43} * 768, -2, 2));
    EXPECT_LT(last_call().block_k, 768);
    EXPECT_LT(last_call().block_m, 43);
  }
  check(plain_weights({GEMM8_U8, 4, 128, GEMM8_F16, true}, 700, 70, random),
        random.bytes<int8_t>(size_t{43} * 700));
}

TEST_P(Grouped, UnusualFloatsAreQuantizedAsElsewhere) {
  std::vector<float> a = random.reals(256, -1, 1);
  std::fill_n(a.begin(), 96, 0.0F);
  std::ranges::copy(std::array{127.0F, 0.5F, 2.5F, -1.5F}, &a[32]);
  a[64] = 1e-37F;
  a[100] = NAN;
  a[130] = INFINITY;
  a[170] = -INFINITY;
  const Weights b = random_gguf("Q4_1", 32, 20);
  check(b, a);

  std::vector<float> c(160), expected = b.reference.multiply(8, std::span(a));
  std::fill_n(&expected[60], 60, NAN);
  Matmul call(8, row_major(a.data()), b.packed, row_major(c.data()));
  call.propagate_nan = 1;
  call.run(context);
  EXPECT_TRUE(same_floats(c, expected));
}

TEST_P(Grouped, AnyLayoutAndFloatType) {
  constexpr int64_t kM = 9, kN = 21, kK = 300;
  const Weights b = plain_weights({GEMM8_S8, 4, 32, GEMM8_F32, false}, kK, kN, random);
  for (const gemm8_type type : {GEMM8_F32, GEMM8_BF16, GEMM8_F16}) {
    for (const bool by_columns : {false, true}) {
      std::vector<float> a = random.reals(kM * kK, -4, 4), c(kM * kN), rows(kM * kN);
      std::vector<std::byte> stored(kM * kK * size_of(type));
      for (int64_t i = 0; i < kM * kK; ++i) {
        std::byte* place = &stored[(by_columns ? i % kK * kM + i / kK : i) * size_of(type)];
        store(place, type, a[i]);
        a[i] = static_cast<float>(load(place, type));
      }
      Matmul(kM, {stored.data(), type, by_columns ? 1 : kK, by_columns ? kM : 1}, b.packed,
             {c.data(), GEMM8_F32, 1, kM})
          .run(context);
      for (int64_t i = 0; i < kM * kN; ++i) rows[i] = c[i % kN * kM + i / kN];
      EXPECT_TRUE(same_floats(rows, b.reference.multiply(kM, std::span(a)))) << name_of(type);
    }
  }
}

// The oracle's elementwise pass stands for the epilogue.
TEST_P(Grouped, ARowScaleAndTheWholeEpilogueFollow) {
  constexpr int64_t kM = 8, kN = 70, kK = 512;
  const Weights b = random_gguf("Q5_K", kK, kN);
  const std::vector<float> a = random.reals(kM * kK, -0.1F, 0.1F), bias = random.reals(kN, -1, 1);
  const gemm8_quantization by_row{GEMM8_RANGE_SYMMETRIC, GEMM8_PER_ROW};
  const ref::Quantized bytes = ref::quantize(kM, kK, row_major(a.data()), by_row, {}, {});
  const std::vector<float> sums = b.reference.multiply(
      kM, std::span(reinterpret_cast<const int8_t*>(bytes.bytes.data()), kM * kK));
  for (const gemm8_type type : kAllTypes) {
    std::vector<std::byte> c(kM * kN * size_of(type));
    Matmul call(kM, row_major(a.data()), b.packed, {c.data(), type});
    call.a_quantization = by_row;
    call.epilogue.bias = {bias.data(), GEMM8_F32, GEMM8_PER_COLUMN};
    call.post_ops = {post_op(GEMM8_OP_GELU_ERF), post_op(GEMM8_OP_LINEAR, 3, 1)};
    call.run(context);
    EXPECT_TRUE(oracle_accepts(
        gemm8_elementwise_desc{.m = kM,
                               .n = kN,
                               .input = row_major(sums.data()),
                               .output = call.c,
                               .scale = {bytes.scales.data(), GEMM8_F32, GEMM8_PER_ROW},
                               .epilogue = call.c_desc().epilogue}))
        << name_of(type);
  }
}

TEST_P(Grouped, APlanTakesAnyRowsAndOnlyItsFormat) {
  const Weights b = random_gguf("Q8_0", 96, 40), other = random_gguf("Q4_0", 96, 40);
  const std::vector<float> a = random.reals(size_t{70} * 96, -1, 1);
  std::vector<float> c(size_t{70} * 40);
  Matmul call(1, row_major(a.data()), b.packed, row_major(c.data()));
  const Plan plan(call, context);
  for (const int64_t m : {1, 3, 4, 31, 32, 64, 70}) {
    plan.run(m, a.data(), c.data());
    EXPECT_TRUE(same_floats(std::span(c).first(m * 40), b.reference.multiply(m, std::span(a))));
  }
  call.packed_b = other.packed.get();
  EXPECT_REFUSED(gemm8_plan_run_desc(plan.get(), &call, nullptr), "packing");
}

TEST_P(Grouped, ExpertsInAGroupAndInABatch) {
  constexpr int64_t kM = 3, kN = 19, kK = 256, kCount = 2, kStep = 1, kSize = kM * kN;
  const ref::GgufBlock& block = block_of("Q3_K");
  const std::vector<uint8_t> tensor = random_tensor(block, kK, kCount * kN, random);
  const Weights first = gguf_weights(block, kK, std::span(tensor).first(tensor.size() / 2));
  const Weights second = gguf_weights(block, kK, std::span(tensor).last(tensor.size() / 2));
  const std::vector<float> a = random.reals(kM * kK, -1, 1);
  std::vector<float> c(kCount * kSize), expected = first.reference.multiply(kM, std::span(a));
  for (const float x : second.reference.multiply(kM, std::span(a))) expected.push_back(x);

  Matmul call(kM, row_major(a.data()), first.packed, row_major(c.data()));
  const void* as[] = {a.data(), a.data()};
  const gemm8_packed* bs[] = {first.packed.get(), second.packed.get()};
  void* cs[] = {c.data(), &c[kSize]};
  const gemm8_group group{&call, kCount, as, nullptr, bs, cs};
  ASSERT_OK(gemm8_matmul_groups(&group, 1, &context));
  EXPECT_TRUE(same_floats(c, expected));
  const Weights unlike = random_gguf("Q2_K", kK, kN);
  bs[1] = unlike.packed.get();
  EXPECT_REFUSED(gemm8_matmul_groups(&group, 1, &context), "differs");

  const Packed both({.size = sizeof(gemm8_pack_desc),
                     .k = kK,
                     .n = kN,
                     .count = kCount,
                     .b = {tensor.data()},
                     .gguf_type = "Q3_K",
                     .gguf_bytes = tensor.size()});
  std::ranges::fill(c, 0.0F);
  call.packed_b = both.get();
  call.batch_rank = 1;
  call.batch_dims = &kCount;
  call.b.batch_strides = &kStep;
  call.c.batch_strides = &kSize;
  call.run(context);
  EXPECT_TRUE(same_floats(c, expected));
}

TEST_P(Grouped, ScatteredGroupsAreSortedAndAFollows) {
  constexpr int64_t kM = 40, kN = 5, kK = 600, kGroups = 5;
  const std::vector<int8_t> b = random.bytes<int8_t>(kK * kN),
                            bytes = random.bytes<int8_t>(kM * kK);
  const std::vector<float> scales = random.reals(kGroups * kN, 1, 2),
                           a = random.reals(kM * kK, -1, 1);
  std::vector<int32_t> groups(kK), order(kK);
  for (int k = 0; k < kK; ++k) groups[k * 7 % kK] = k / 128, order[k] = k;
  std::ranges::stable_sort(order, {}, [&](int32_t k) { return groups[k]; });
  gemm8_pack_desc desc{.size = sizeof desc,
                       .k = kK,
                       .n = kN,
                       .b = row_major(b.data()),
                       .scale = {scales.data(), GEMM8_F32, GEMM8_MATRIX},
                       .k_group = 128,
                       .row_groups = groups.data()};
  const int32_t all[] = {0, 1, 2, 3, 4};
  std::vector<std::byte> image = Packed(desc).select(all, kN).serialize();
  const Packed packed = Packed::deserialize(image.data(), image.size());
  std::vector<int8_t> codes(kK * kN);
  packed.unpack(row_major(codes.data()));
  EXPECT_EQ(codes, b);

  ref::GroupedWeights sorted{kK, kN, 128, false, {}};
  for (int64_t j = 0; j < kN; ++j) {
    for (const int32_t k : order) {
      sorted.values.push_back({.q = b[k * kN + j], .d = scales[groups[k] * kN + j]});
    }
  }
  context = with_tiny_caches(context);
  const auto check_with = [&](const auto& values) {
    auto gathered = values;
    for (int64_t i = 0; i < kM * kK; ++i) gathered[i] = values[i / kK * kK + order[i % kK]];
    EXPECT_TRUE(same_floats(multiply(kM, values, packed), sorted.multiply(kM, gathered)));
  };
  check_with(a);
  check_with(bytes);

  gemm8_packed* refused = nullptr;
  image[image.size() - 64] = image[image.size() - 60];
  EXPECT_REFUSED(
      gemm8_packed_deserialize(image.data(), image.size(), GEMM8_OPEN_SKIP_CHECKSUM, &refused),
      "repeated", GEMM8_BAD_FORMAT);
  groups[0] = 1;
  EXPECT_REFUSED(gemm8_pack(&desc, &refused), "more than its 128 rows");
  groups[0] = 5;
  EXPECT_REFUSED(gemm8_pack(&desc, &refused), "5 groups");
}

TEST_P(Grouped, AnEmptySumIsZero) {
  const Packed b = Packed::gguf(0, 3, "Q4_K", nullptr, 0);
  EXPECT_TRUE(same_floats(multiply(2, std::vector<float>(1), b), std::vector<float>(6)));
}

TEST_P(Grouped, WhatNeedsOneIntegerSumIsRefused) {
  const Weights b = random_gguf("Q4_0", 32, 1);
  const std::vector<int8_t> a(32);
  const int32_t one = 1;
  int32_t c = 7;
  const auto status = [&](auto&& change) {
    Matmul call(1, row_major(a.data()), b.packed, row_major(&c));
    change(call, gemm8_operand{&one, GEMM8_S32, GEMM8_SCALAR});
    return gemm8_matmul(&call, &context);
  };
  using Operand = const gemm8_operand&;
  EXPECT_REFUSED(status([](Matmul& x, Operand y) { x.epilogue.offset = y; }), "offset");
  EXPECT_REFUSED(status([](Matmul& x, Operand) { x.epilogue.accumulate = 1; }), "accumulate");
  EXPECT_REFUSED(status([](Matmul& x, Operand y) { x.b_zero_point = y; }), "b_zero_point");
  const int32_t far = 1025;
  const gemm8_operand too_far{&far, GEMM8_S32, GEMM8_SCALAR};
  EXPECT_REFUSED(status([&](Matmul& x, Operand) { x.a_zero_point = too_far; }), "-1024 to 1024");
  gemm8_operand along_k{&one, GEMM8_S32, GEMM8_PER_COLUMN};
  along_k.k_group = 6;
  EXPECT_REFUSED(status([&](Matmul& x, Operand) { x.a_scale = along_k; }), "a multiple of 4");
  along_k.k_group = 32;
  EXPECT_REFUSED(status([&](Matmul& x, Operand) { x.a_scale = along_k, x.a.type = GEMM8_F16; }),
                 "u8 or s8");
  EXPECT_EQ(c, 7);
}

}  // namespace
}  // namespace gemm8::test
