// The driver's data for grouped weights, and that its check of them can fail.
#include <gtest/gtest.h>

#include <set>

#include "bench/driver/case/read.hpp"
#include "bench/driver/generate/shrink.hpp"
#include "bench/driver/library.hpp"

namespace gemm8::driver {
namespace {

Case case_of(const std::string& tail) { return from_line("r n n n r 5 24 512 - - - " + tail); }

// gemm8, with a change to what it is given that the oracle does not see.
Implementation library_after(void (*change)(Product&)) {
  return {"changed", [change](Problem& problem, const gemm8_context& context) {
            Product& product = problem.products.front();
            const Product original = product;
            change(product);
            Run run = library().prepare(problem, context);
            product = original;
            return run;
          }};
}

TEST(GroupedData, GgufTensorsHoldEveryCodeAndScalesOfBothSigns) {
  const std::pair<const char*, size_t> rows[] = {{"Q4_0", 16}, {"Q5_1", 32}, {"Q8_0", 256},
                                                 {"Q2_K", 4},  {"Q6_K", 64}, {"MXFP4", 15}};
  for (const auto& [type, count] : rows) {
    const Problem problem(case_of(std::string("f32s8s32of32:gguf=") + type), {});
    const auto* bytes = static_cast<const uint8_t*>(problem.products.front().weights.b.data);
    std::set<int> codes;
    std::set<bool> signs;
    for (const auto& w : ref::decode_gguf(*problem.spec.b_format.gguf, 512, 24, bytes).values) {
      codes.insert(w.q);
      signs.insert(w.d > 0);
    }
    EXPECT_EQ(codes.size(), count) << type;
    EXPECT_EQ(signs.size(), count == 15 ? 1U : 2U) << type;
  }
}

TEST(GroupedData, IntegersFillTheirBits) {
  const Problem problem(case_of("f32s8s32of32:k_group=32,bits=4,b_zp=matrix:s8"), {});
  const gemm8_pack_desc& weights = problem.products.front().weights;
  const auto values = [](const void* data, int count) {
    return std::set<int>(static_cast<const int8_t*>(data),
                         static_cast<const int8_t*>(data) + count);
  };
  const std::set<int> all{-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_EQ(values(weights.b.data, 512 * 24), all);
  EXPECT_EQ(values(weights.zero_point.data, 16 * 24), all);
}

TEST(GroupedData, DoesNotDependOnTheLayoutOfTheCodes) {
  std::set<std::optional<uint64_t>> checksums;
  for (const char* keys : {"", ",codes=dense", ",codes=gptq,biased_codes", ",codes=awq"}) {
    const Result result = check_case(case_of(std::string("f32s8s32of32:k_group=64,bits=4") + keys));
    EXPECT_EQ(result.status, Status::passed) << keys << ": " << result.reason;
    checksums.insert(result.checksum);
  }
  EXPECT_EQ(checksums.size(), 1U);
}

TEST(GroupedCheck, CatchesAnOperandThatIsMisread) {
  const Case c = case_of("f32u8s32of32:k_group=32,bits=4,g_idx,b_zp=matrix");
  const auto status = [&](void (*change)(Product&)) {
    return check_case(c, {.implementation = library_after(change)}).status;
  };
  EXPECT_EQ(status([](Product&) {}), Status::passed);
  EXPECT_EQ(status([](Product& p) { p.weights.row_groups = nullptr; }), Status::failed);
  EXPECT_EQ(status([](Product& p) { p.weights.scale.form = GEMM8_PER_COLUMN; }), Status::failed);
  EXPECT_EQ(status([](Product& p) { p.weights.zero_point = {}; }), Status::failed);
  EXPECT_EQ(status([](Product& p) { p.desc.a_quantization.range = GEMM8_RANGE_SYMMETRIC; }),
            Status::failed);
}

TEST(GroupedCheck, ShrinksKToOneBlock) {
  Runner runner({.implementation = library_after([](Product& p) {
                   if (p.weights.gguf_type != nullptr) p.weights.gguf_type = "IQ4_NL";
                 })});
  const Case failing = from_line("r n n n r 9 40 992 - - - f32s8s32of32:gguf=Q4_0,bias=f32,tanh");
  const Case small = shrink(failing, runner);
  EXPECT_EQ(std::tuple(small.m, small.n, small.k), std::tuple(1, 1, 32)) << to_line(small);
  EXPECT_EQ(small.b_format, failing.b_format);
  EXPECT_TRUE(small.post_ops.empty());
}

}  // namespace
}  // namespace gemm8::driver
