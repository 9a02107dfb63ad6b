// The logs of oneDNN and MKL, and the files of AOCL 4 and AOCL-DLP.
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

// These lines are as oneDNN 3.13 and MKL 2025.3 print them for the records beside them.
TEST(VerboseLog, GivesTheCallsThatWereMade) {
  const std::string exec = "onednn_verbose,v1,primitive,exec,cpu,";
  const std::pair<std::string, std::string> rows[] = {
      {exec + "matmul,brg_matmul:avx512_core_vnni,undef,src:u8::blocked:ab::f0 "
              "wei:s8:ap:blocked:AB16a64b4a::f8:zpm2 bia:f32::blocked:ab::f0_mask2 "
              "dst:f32::blocked:ab::f0,"
              "attr-scratchpad:user attr-scales:src0:0:f32+wei:2:f32 attr-zero-points:src0:0:s32 "
              "attr-post-ops:eltwise_relu,,3x8:8x17,0.0439453",
       "r n n n r 3 17 8 - - - "
       "u8s8s32of32:bias=f32,relu,a_zp=scalar,a_scale=scalar,b_scale=vector"},
      {exec + "matmul,brg_matmul:avx512_core_vnni,undef,src:u8::blocked:ab:12x1:f0 "
              "wei:s8::blocked:ba::f0 "
              "dst:s32::blocked:ab:20x1:f0,attr-scratchpad:user,,3x8:8x17,0.07",
       "r n t n n 3 17 8 12 - 20 u8s8s32os32"},
      {exec + "convolution,jit_int8:avx512_core_vnni,forward_inference,src:u8::blocked:acdb::f0 "
              "wei:s8:ap:blocked:Abcde16a::f0 bia:undef::undef::: "
              "dst:f32::blocked:acdb::f0,attr-scales:wei:3:f32,"
              "alg:convolution_direct,g8mb2_ic8oc8_ih9oh5kh3sh1dh1ph0_iw9ow5kw3sw1dw1pw0,0.017",
       "r n t n r - 8 - - - - "
       "u8s8s32of32:conv=2x9x9x8,kernel=3,groups=8,dilation=2,b_scale=vector"},
      {"onednn_verbose,v1,1798512550778.668945,primitive,exec,cpu,gemm_api,,undef,src_u8::blocked:"
       "ab:f0 "
       "wei_s8::blocked:ba:f0 dst_s32::blocked:ab:f0,lda:12 attr-post-ops:sum:1 ,,3x8:8x17,10.2781",
       "r n t n n 3 17 8 12 - - u8s8s32os32:b_scale=none,sum"},
      {"MKL_VERBOSE GEMM_S8U8S32(T,N,C,17,3,8,0x7f,0x55,9,0x7f,0x55,12,0x7f,0x7f,0x55,20,0x55) "
       "100.96us CNR:OFF",
       "r n t n n 3 17 8 12 9 20 u8s8s32os32:offset=per_column"},
      {"MKL_VERBOSE "
       "GEMM_S8U8S32_COMPUTE(P,N,F,17,3,8,0x7f,0x7e,17,0x7f,0x7e,8,0x7f,0x7f,0x7e,17,0x7f) 23.75us",
       "r n n n r 3 17 8 - - - u8s8s32os32"}};
  for (const auto& [line, record] : rows) {
    EXPECT_EQ(list("loading the model\n[rank 0] " + line + "\ndone\n"), list(record)) << line;
  }
}

TEST(VerboseLog, NamesWhatItLeavesOut) {
  const std::string others =
      "dnnl_verbose,exec,cpu,reorder,jit:uni,undef,src_s8::blocked:ab:f0 "
      "dst_s8::blocked:ba:f0,,,8x17,0.1\n"
      "MKL_VERBOSE SGEMM(N,N,17,3,8,0x7f,0x55,17,0x55,8,0x7f,0x55,17) 4.78ms\n";
  const std::string call =
      "dnnl_verbose,exec,cpu,inner_product,gemm,forward_inference,src_u8::blocked:ab:f0 "
      "wei_s8::blocked:ab:f0 bia_undef::undef::f0 dst_s32::blocked:ab:f0,,,mb7ic3oc5,0.1\n";
  const CaseList cases = read_text(others + call, "file");
  EXPECT_EQ(lines_of(cases), list("r n t n n 7 5 3 - - - u8s8s32os32"));
  EXPECT_EQ(cases.warnings,
            Lines{"file: calls of other kinds are left out: 1 'reorder', 1 'sgemm'"});
  expect_refusals(
      {{others, "only 1 'reorder', 1 'sgemm'"}, {call + call.substr(0, 90), "cut short", 2}});
  EXPECT_EQ(list("# from MKL_VERBOSE SGEMM(N,N)\n2x3:3x4"), list("2x3:3x4"));
}

TEST(Aocl4, RecordsWithALetterForTheirTypes) {
  EXPECT_EQ(list("i r r 3 5 7 7 5 5\nU c p 3 5 7 3 7 3\ns r p 3 5 7 7 5 5\n"
                 "i s8 r n t n r 3 5 7 7 7 5 bias,relu\nb bf16 r n n n n 3 5 7 7 5 5 none"),
            list("r n n n r 3 5 7 7 5 5 u8s8s32os32\nc n n n p 3 5 7 3 7 3 s8s8s32os32\n"
                 "r n n n p 3 5 7 7 5 5 u8s8s16os16\nr n t n r 3 5 7 7 7 5 u8s8s32os8:bias,relu\n"
                 "r n n n n 3 5 7 7 5 5 bf16bf16f32obf16"));
}

std::string dlp_test(const std::string& more, const std::string& section = "gemm_tests") {
  return "# ours\n" + section + ":\n  - a_type: u8\n    b_type: s8\n    c_type: f32\n    " + more +
         "\n";
}

TEST(DlpYaml, ListsAndRangesMultiplyOrGoSideBySide) {
  const auto record = [](const std::string& sizes, const std::string& keys = "") {
    return "r n n n n " + sizes + " - - - u8s8s32of32" + keys + "\n";
  };
  const std::string sizes = "m: [1, 2]\n    n: {lb: 4, ub: 9, step: 4}\n    k: 7";
  EXPECT_EQ(list(dlp_test(sizes)),
            list(record("1 4 7") + record("1 8 7") + record("2 4 7") + record("2 8 7")));
  EXPECT_EQ(list(dlp_test(sizes + "\n    product_type: simple\n    group_size: [3, 5, 9]",
                          "batch_gemm_tests")),
            list(record("1 4 7", ":pointers=3") + record("2 8 7", ":pointers=5")));
  EXPECT_EQ(
      list(dlp_test(
          "name: \"a #1, relu\"\n    m: 3\n    n: 5\n    k: 7\n    transB: true\n    ldb: [9, 6]\n"
          "    mtagB: reorder\n    storage_format: row-major\n    alpha: 2")),
      list("r n t n r 3 5 7 - 9 - u8s8s32of32:alpha=2,name='a #1, relu'\n"
           "r n t n r 3 5 7 - - - u8s8s32of32:name='a #1, "
           "relu',skip=a_leading_dimension_that_is_too_small"));
}

TEST(DlpYaml, PostOperations) {
  const auto with = [](const char* cartesian) {
    return list(
        dlp_test(std::string("m: 3\n    n: 5\n    k: 7\n    post_operations:\n      cartesian: ") +
                 cartesian + R"(
      operations:
        - {type: Bias, params: {bias_type: [s32], bias_dim: ["n", "1"]}}
        - {type: Elementwise-CLIP, params: {alpha: [0.0], beta: 6}})"));
  };
  EXPECT_EQ(with("false"), list("r n n n n 3 5 7 - - - u8s8s32of32:bias=s32,clip=0:6\n"
                                "r n n n n 3 5 7 - - - u8s8s32of32:bias=scalar:s32,clip=0:6"));
  EXPECT_EQ(with("true").size(), 1U + 2 + 1 + 2 + 2);
}

TEST(DlpYaml, ScalesForGroupsAlongK) {
  for (const std::string name : {"GroupScale", "SymQuant"}) {
    EXPECT_EQ(list("gemm_tests:\n  - {a_type: s8, b_type: s8, c_type: f32, m: 3, n: 5, k: 64, "
                   "gemm_hints: {m_hint: 4}, post_operations: [{type: Elementwise-RELU}], "
                   "pre_operations: {operations: [{params: {group_size: ['0', '32']}, type: " +
                   name + "}]}}"),
              list("r n n n n 3 5 64 - - - s8s8s32of32:sym_quant_sf=f32,relu\n"
                   "r n n n n 3 5 64 - - - s8s8s32of32:sym_quant_sf=f32,group_size=32,relu"));
  }
}

TEST(DlpYaml, MistakesNameTheirLineAndCause) {
  const std::string wide = "{lb: 1, ub: 1000}";
  expect_refusals(
      {{dlp_test("m: 1\n    n: 1"), "has no k", 3},
       {dlp_test("m: 1\n    n: 1\n    k: 1\n    post_operations: [{type: Bais}]"),
        "did you mean 'bias'?", 3},
       {dlp_test("tranA: true"), "did you mean 'transa'?", 3},
       {dlp_test("m: [1, 2\n"), "not valid YAML", 8},
       {dlp_test("m: " + wide + "\n    n: " + wide + "\n    k: " + wide), "the limit is", 3}});
}

}  // namespace
}  // namespace gemm8::driver::reading
