// Which instructions the kernels hold. A host or an emulator that has more than the ISA asks for
// would run a stray one without complaint.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "src/epilogue/ops.hpp"
#include "tests/jit/listing.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

// As docs/embedding.md lists them, in Zydis's names.
bool belongs_to(gemm8_isa isa, const Instruction& instruction) {
  constexpr std::string_view kEverywhere[] = {"I86",  "I186", "I386", "I486REAL", "LONGMODE",
                                              "PPRO", "CMOV", "CET",  "FAT_NOP",  "SSE_PREFETCH",
                                              "AVX",  "AVX2", "FMA",  "F16C",     "BMI2"};
  const std::string_view set = ZydisISASetGetString(instruction.set);
  if (std::ranges::find(kEverywhere, set) != std::end(kEverywhere)) return true;
  if (isa == GEMM8_ISA_AVX2) return false;
  if (isa == GEMM8_ISA_AVX_VNNI) return set == "AVX_VNNI";
  if (set == "AMX_TILE" || set == "AMX_INT8") return isa == GEMM8_ISA_AMX;
  return std::ranges::any_of(std::array{"AVX512F_", "AVX512BW_", "AVX512DQ_", "AVX512_VNNI_"},
                             [&](const char* family) { return set.starts_with(family); });
}

// Approximations differ between vendors, the conversion flushes denormals, and the sums saturate.
bool breaks_identity(const Instruction& instruction) {
  const std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
  return std::ranges::any_of(
      std::array{"rcp", "rsqrt", "cvtneps2bf16", "cvtne2ps2bf16", "vpdpbusds", "vpdpwssds"},
      [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

constexpr int32_t kUnread = 0;

gemm8_operand operand(gemm8_type type, gemm8_form form) { return {&kUnread, type, form}; }

gemm8_post_op make_post_op(gemm8_op op, const gemm8_operand& values) {
  if (op == GEMM8_OP_PRELU) return post_op(op, values);
  return op >= GEMM8_OP_SCALE_SHIFT && op <= GEMM8_OP_MAX ? post_op(op, values, values)
                                                          : post_op(op);
}

// Every step that can come before and after the post-ops.
template <class Call>
void fill_epilogue(Call& call, gemm8_type c_type, const std::vector<gemm8_post_op>& post_ops) {
  call.post_ops = post_ops;
  call.epilogue.offset = operand(GEMM8_S8, GEMM8_PER_COLUMN);
  call.epilogue.accumulate = c_type == GEMM8_S32 ? 1 : 0;
  call.epilogue.bias = operand(c_type, GEMM8_MATRIX);
  if (!is_integer(c_type)) return;
  call.epilogue.c_scale = operand(GEMM8_BF16, GEMM8_PER_COLUMN);
  call.epilogue.c_zero_point = operand(GEMM8_U8, GEMM8_PER_ROW);
}

class Instructions : public testing::TestWithParam<gemm8_isa> {
 protected:
  template <class Call>
  void check(const Call& call) {
    const std::vector<Listing> kernels = kernels_of(call, GetParam());
    ASSERT_FALSE(kernels.empty());
    for (const auto& [name, code] : kernels) {
      names_ += name + " ";
      for (const Instruction& instruction : code) {
        if (!seen_.emplace(instruction.mnemonic, instruction.set).second) continue;
        EXPECT_TRUE(belongs_to(GetParam(), instruction) && !breaks_identity(instruction))
            << name << " has " << ZydisMnemonicGetString(instruction.mnemonic) << " of "
            << ZydisISASetGetString(instruction.set);
      }
      const auto is_evex = [](const Instruction& instruction) {
        return instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
      };
      EXPECT_EQ(std::ranges::any_of(code, is_evex), GetParam() >= GEMM8_ISA_AVX512_VNNI) << name;
    }
  }

  // Each family of the ISA, with `n` columns.
  void check_families(int64_t n, Signs signs, gemm8_type c_type,
                      const std::vector<gemm8_post_op>& post_ops) {
    // A B with no stride of 1 is packed for one row too.
    for (const auto& [m, k, b_step] :
         {std::array{1, 64, 1}, {1, 64, 2}, {3, 64, 1}, {96, 512, 1}, {96, 4, 1}}) {
      const gemm8_matrix b{nullptr, signs.b, b_step * n, b_step};
      Matmul matmul(m, n, k, {nullptr, signs.a}, b, {nullptr, c_type});
      matmul.a_scale = operand(GEMM8_F16, GEMM8_PER_ROW);
      matmul.a_zero_point = operand(GEMM8_U8, GEMM8_PER_ROW);
      matmul.b_scale = operand(GEMM8_BF16, GEMM8_PER_COLUMN);
      matmul.b_zero_point = operand(GEMM8_S8, GEMM8_PER_COLUMN);
      fill_epilogue(matmul, c_type, post_ops);
      check(matmul);
    }

    Matmul by_columns(2, n, 512, {nullptr, signs.a}, {nullptr, signs.b, 1, 512}, {nullptr, c_type});
    fill_epilogue(by_columns, c_type, post_ops);
    check(by_columns);

    Elementwise pass(2, n, {nullptr, signs.a}, {nullptr, c_type});
    pass.zero_point = operand(GEMM8_S32, GEMM8_SCALAR);
    fill_epilogue(pass, c_type, post_ops);
    check(pass);

    // Groups, input channels and stride.
    for (const auto& [groups, channels, stride] :
         {std::array<int64_t, 3>{n, n, 1}, {1, 64, 1}, {1, 8, 2}}) {
      Convolution convolution;
      convolution.batch = 1;
      convolution.height = convolution.width = 56;
      convolution.kernel_height = convolution.kernel_width = 3;
      convolution.stride_height = convolution.stride_width = stride;
      convolution.groups = groups;
      convolution.in_channels = channels;
      convolution.out_channels = stride == 1 ? n : 19;
      convolution.input.type = signs.a;
      convolution.filter_type = signs.b;
      convolution.output.type = c_type;
      convolution.input_zero_point = operand(GEMM8_S32, GEMM8_SCALAR);
      fill_epilogue(convolution, c_type, post_ops);
      check(convolution);
      convolution.filter_zero_point = operand(GEMM8_S32, GEMM8_SCALAR);
      if (groups > 1) check(convolution);
    }
  }

  // A listing takes no demand for a family, so a change of the costs could leave one out unseen.
  void expect_every_family() const {
    std::vector<std::string> names{"_elementwise_", "_depthwise_u8", "_dots_"};
    if (GetParam() == GEMM8_ISA_AVX2) {
      names.insert(names.end(), {"sign_flip", "sign_table", "sign_mirror", "direct_mirror"});
    } else {
      names.insert(names.end(), {"vnni_vnni", "direct_vnni", "depthwise_vnni"});
    }
    names.emplace_back(GetParam() == GEMM8_ISA_AMX ? "amx_amx" : "winograd");
    for (const std::string& name : names) EXPECT_NE(names_.find(name), std::string::npos) << name;
  }

 private:
  std::set<std::pair<ZydisMnemonic, ZydisISASet>> seen_;
  std::string names_;
};
INSTANTIATE_TEST_SUITE_P(, Instructions,
                         testing::Range<gemm8_isa>(GEMM8_ISA_AVX2, GEMM8_ISA_AMX + 1),
                         IsaTest::name);

TEST_P(Instructions, OfEveryTileBelongToTheIsa) {
  for (const Signs signs : kAllSigns) {
    for (const int64_t m : {1, 2, 3, 4, 5, 6, 16, 49}) {
      for (const int64_t n : {19, 65, 112}) {
        // Deep enough for the kernels that leave partial sums. Such strides get B packed for any m.
        const gemm8_matrix b{nullptr, signs.b, 2 * n, 2};
        check(Matmul(m, n, 1 << 20, {nullptr, signs.a}, b, {nullptr, GEMM8_S32}));
      }
    }
  }
}

TEST_P(Instructions, ThatQuantizeABelongToTheIsa) {
  for (const gemm8_type type : {GEMM8_F32, GEMM8_BF16, GEMM8_F16}) {
    Matmul matmul(2, 8, 67, {nullptr, type}, {nullptr, GEMM8_S8}, {nullptr, GEMM8_F32});
    matmul.a_quantization = {.range = GEMM8_RANGE_ASYMMETRIC, .narrow = 1};
    check(matmul);
  }
}

TEST_P(Instructions, OfEveryPostOpAndConversionBelongToTheIsa) {
  for (const gemm8_type type : kAllTypes) {
    Elementwise pass(2, 67, {nullptr, type}, {nullptr, type});
    for (gemm8_op op = 1; op <= detail::kLastPostOp; ++op) {
      pass.post_ops = {make_post_op(op, operand(type, GEMM8_SCALAR + op % 4))};
      check(pass);
    }
  }
}

// The generator's buffer is sized beforehand, and each step has few registers.
TEST_P(Instructions, OfTheLongestChainsFitEveryFamilyAndType) {
  int turn = 0;
  for (const gemm8_type type : kAllTypes) {
    // The longest function, and the most loads.
    for (const gemm8_op op : {GEMM8_OP_SOFTPLUS, GEMM8_OP_SCALE_SHIFT}) {
      const std::vector chain(GEMM8_MAX_POST_OPS, make_post_op(op, operand(type, GEMM8_MATRIX)));
      check_families(127, kAllSigns[turn++ % 4], type, chain);
    }
  }
  expect_every_family();
}

TEST_P(Instructions, OfEachPostOpFitBesideEveryTile) {
  std::vector<gemm8_post_op> chain;
  for (gemm8_op op = 1; op <= detail::kLastPostOp; ++op) {
    chain.push_back(make_post_op(op, operand(kAllTypes[op % 6], GEMM8_SCALAR + op % 4)));
    if (chain.size() < GEMM8_MAX_POST_OPS && op < detail::kLastPostOp) continue;
    check_families(127, kAllSigns[0], GEMM8_U8, std::exchange(chain, {}));
  }
  expect_every_family();
}

}  // namespace
}  // namespace gemm8::test
