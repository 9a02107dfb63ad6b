// Whole files: a Marian trace, the project's inputs, and other projects' files where they are at
// hand.
#include <fstream>
#include <map>
#include <sstream>

#include "tests/driver/case/reading.hpp"
#include "tests/support/paths.hpp"

namespace gemm8::driver::reading {
namespace {

std::string small_trace() {
  std::ostringstream text;
  text << std::ifstream(test::source_path("tests/driver/case/small.trace")).rdbuf();
  return text.str();
}

TEST(Marian, EachAffineIsAWholeLayer) {
  EXPECT_EQ(list(small_trace()),
            (Lines{"r n t n r 6 16 8 8 8 16 f32f32s32of32:a_quant=given:u8:narrow,"
                   "b_quant=symmetric:scalar:s8:narrow,a_scale=scalar,a_zp=scalar:127,bias=f32,"
                   "relu,shortlist=40,name=F0::embedding",
                   "r n n n r 6 8 16 16 8 8 f32s8s32of32:a_quant=symmetric:scalar:s8:narrow,"
                   "b_scale=scalar,bias=vector:0,add=matrix,pack_operands,name=F0::down"}));
}

TEST(Marian, ADamagedTraceIsRefused) {
  const auto with = [](std::string_view from, std::string_view to) {
    std::string text = small_trace();
    return text.replace(text.find(from), from.size(), to);
  };
  expect_refusals({
      {with("int8 [1x2x3x8]", "int8 [1x2x3x9]"), "do not agree", 22},
      {with("int8 [1x2x3x8]", "int8"), "cannot read the tensor", 26},
      {with("  - var_4 float32 [1x16] dump.bin", ""), "three operands", 22},
      {with("op: { AffineOp() }", ""), "lacks 'op:'", 30},
      {"file: x\nop: { ParamOp }\nafter: var_0 float32 [1]", "no case"},
  });
}

TEST(Inputs, AllAreReadAndNoCaseIsSkipped) {
  std::map<std::string, double> work;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(test::source_path("inputs"))) {
    if (entry.path().extension() != ".txt") continue;
    const CaseList cases = read_cases({{entry.path()}});
    for (size_t i = 0; i < cases.size(); ++i) {
      const Case c = cases[i];
      ASSERT_EQ(c.skip, "") << cases.origin(i);
      work[entry.path().parent_path().filename()] += multiply_adds(c);
    }
  }
  EXPECT_GT(work["smoke"], 0);
  EXPECT_LT(work["smoke"], 1e8) << "the smoke tier runs under an emulator";
}

TEST(OtherProjects, TheirFilesGiveTheirCounts) {
  GEMM8_SKIP_WITHOUT_SHARED("data");
  const struct {
    const char* name;
    size_t cases, runnable;
  } rows[] = {
      {"amd/bench_eltwise_ops_input.txt", 422, 422},
      {"amd/bench_input.txt", 214, 145},
      {"amd/bench_batch_input.txt", 22, 12},
      {"amd/bench_sym_quant_input.txt", 13, 13},
      {"benchdnn/test_matmul_int8", 15516, 11535},
      {"benchdnn/harness_matmul_strides", 204, 70},
      {"benchdnn/harness_matmul_bert_inf_sb_int8", 7, 7},
      {"benchdnn/harness_matmul_transformer_lt_inf_sb_int8", 17, 17},
      {"marian/tiny11.trace", 96, 96},
  };
  for (const auto& row : rows) {
    const CaseList cases = read_cases({{test::shared_path("data/") + row.name}});
    size_t runnable = 0;
    for (size_t i = 0; i < cases.size(); ++i) {
      const Case c = cases[i];
      ASSERT_EQ(to_line(c), cases.line(i));
      runnable += c.skip.empty() ? 1 : 0;
    }
    EXPECT_EQ(cases.size(), row.cases) << row.name;
    EXPECT_EQ(runnable, row.runnable) << row.name;
  }
}

TEST(OtherProjects, MariansLayersKeepWhatFollowsThem) {
  GEMM8_SKIP_WITHOUT_SHARED("data/marian");
  const CaseList cases = read_cases({{test::shared_path("data/marian/tiny11.trace")}});
  std::map<gemm8_op, int> ops;
  int shortlists = 0;
  for (size_t i = 0; i < cases.size(); ++i) {
    const Case c = cases[i];
    for (const PostOp& post_op : c.post_ops) ++ops[post_op.op];
    shortlists += c.shortlist_from == 32000 && c.n == 176 ? 1 : 0;
  }
  EXPECT_EQ(ops, (std::map<gemm8_op, int>{{GEMM8_OP_RELU, 14}, {GEMM8_OP_ADD, 28}}));
  EXPECT_EQ(shortlists, 4);
}

}  // namespace
}  // namespace gemm8::driver::reading
