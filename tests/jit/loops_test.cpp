// The inner loops of the ISAs whose speed the host may be unable to measure, by instruction count.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/jit/listing.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

// Whole tiles on every ISA, and K in one block.
std::vector<Listing> whole_tiles(Signs signs, gemm8_isa isa) {
  return kernels_of(
      Matmul(192, 192, 256, {nullptr, signs.a}, {nullptr, signs.b}, {nullptr, GEMM8_S32}), isa);
}

// For each step of K. Prefetches and scalar instructions do not count.
struct Step {
  int dots, loads, broadcasts;
};

void expect_vnni_loops(gemm8_isa isa, const Step& step) {
  for (const Signs signs : kAllSigns) {
    const std::vector<Listing> kernels = whole_tiles(signs, isa);
    ASSERT_EQ(kernels.size(), 1U);
    SCOPED_TRACE(kernels[0].name);
    const std::vector<Code> loops = innermost_loops(kernels[0].code, ZYDIS_MNEMONIC_VPDPBUSD);
    ASSERT_FALSE(loops.empty());
    for (const Code loop : loops) {
      int dots = 0, loads = 0, broadcasts = 0;
      for (const Instruction& instruction : loop) {
        if (!instruction.has_vector) continue;
        const bool is_dot = instruction.mnemonic == ZYDIS_MNEMONIC_VPDPBUSD;
        // So there is no spill, no shuffle, and no load hidden in a dot product.
        ASSERT_TRUE(instruction.reads_memory != is_dot && !instruction.writes_memory)
            << ZydisMnemonicGetString(instruction.mnemonic) << " at " << instruction.offset;
        ++(is_dot                                                ? dots
           : instruction.mnemonic == ZYDIS_MNEMONIC_VPBROADCASTD ? broadcasts
                                                                 : loads);
      }
      const int steps = dots / step.dots;
      EXPECT_EQ(dots, steps * step.dots);
      EXPECT_EQ(loads, steps * step.loads);
      EXPECT_EQ(broadcasts, steps * step.broadcasts);
    }
  }
}

TEST(InnerLoop, OfAvx512VnniHas24DotsFor4LoadsAnd6Broadcasts) {
  expect_vnni_loops(GEMM8_ISA_AVX512_VNNI, {24, 4, 6});
}

TEST(InnerLoop, OfAvxVnniHas12DotsFor2LoadsAnd6Broadcasts) {
  expect_vnni_loops(GEMM8_ISA_AVX_VNNI, {12, 2, 6});
}

ZydisMnemonic tile_multiply(Signs signs) {
  if (signs.a == GEMM8_U8) {
    return signs.b == GEMM8_U8 ? ZYDIS_MNEMONIC_TDPBUUD : ZYDIS_MNEMONIC_TDPBUSD;
  }
  return signs.b == GEMM8_U8 ? ZYDIS_MNEMONIC_TDPBSUD : ZYDIS_MNEMONIC_TDPBSSD;
}

TEST(InnerLoop, OfAmxHas4MultipliesFor4LoadsAndItsBlock4Stores) {
  for (const Signs signs : kAllSigns) {
    const std::vector<Listing> kernels = whole_tiles(signs, GEMM8_ISA_AMX);
    ASSERT_EQ(kernels.size(), 1U);
    SCOPED_TRACE(kernels[0].name);
    const Code code = kernels[0].code;
    const std::vector<Code> steps = innermost_loops(code, tile_multiply(signs));
    ASSERT_EQ(steps.size(), 1U);
    const Code step = steps[0];
    EXPECT_EQ(count(step, tile_multiply(signs)), 4);
    EXPECT_EQ(count(step, ZYDIS_MNEMONIC_TILELOADD) + count(step, ZYDIS_MNEMONIC_TILELOADDT1), 4);
    EXPECT_EQ(count(step, ZYDIS_MNEMONIC_TILESTORED), 0);
    EXPECT_TRUE(std::ranges::any_of(step, [](const Instruction& instruction) {
      return instruction.has_vector && instruction.writes_memory;
    })) << "the last block's epilogue belongs among the multiplies";

    const std::vector<Code> blocks = innermost_loops(code, ZYDIS_MNEMONIC_TILESTORED);
    ASSERT_EQ(blocks.size(), 1U);
    EXPECT_EQ(count(blocks[0], ZYDIS_MNEMONIC_TILESTORED), 4);
    EXPECT_EQ(count(blocks[0], tile_multiply(signs)), 4);
    EXPECT_EQ(count(blocks[0], ZYDIS_MNEMONIC_LDTILECFG), 0);
    EXPECT_EQ(count(code, ZYDIS_MNEMONIC_LDTILECFG), 1);
    EXPECT_EQ(count(code, ZYDIS_MNEMONIC_TILERELEASE), 0) << "the task does that, once";
  }
}

}  // namespace
}  // namespace gemm8::test
