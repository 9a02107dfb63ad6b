// AMD's records and gemm8's keys mean what docs/case-format.md says, however the file was saved.
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

// A 3 x 5 result from k = 7.
std::string product(std::string_view tail) { return "r n n n r 3 5 7 - - - " + std::string(tail); }

std::vector<gemm8_op> ops_of(const Case& c) {
  std::vector<gemm8_op> ops;
  ops.reserve(c.post_ops.size());
  for (const PostOp& post_op : c.post_ops) ops.push_back(post_op.op);
  return ops;
}

TEST(Records, LettersAndLeadingDimensionsGiveStrides) {
  const Case c = only_case("c t n p r 3 5 7 10 11 12 s8u8s32obf16");
  EXPECT_EQ(c, (Case{.m = 3,
                     .n = 5,
                     .k = 7,
                     .a = {GEMM8_S8, 10, 1},
                     .b = {GEMM8_U8, 1, 11},
                     .c = {GEMM8_BF16, 1, 12},
                     .weights = Weights::packed}));
  EXPECT_EQ(only_case("r t t n p 3 5 7 - - - u8s8s32os32").b, (Matrix{GEMM8_S8, 1, 7}));
}

TEST(Records, EightFieldsHaveTwoReadings) {
  const std::string line = "r n n 3 5 7 9 bf16of32:bias=s8,relu";
  const Lines both{"r n n n n 3 5 0 7 0 9 bf16of32:bias=s8,relu",
                   "r n n n r 3 5 7 7 5 9 u8s8s32of32:b_scale=vector,bias=s8,relu"};
  EXPECT_EQ(list(line), both);
  EXPECT_EQ(list(line, ReadAs::eltwise), Lines{both[0]});
  EXPECT_EQ(list(line, ReadAs::gemm), Lines{both[1]});
  EXPECT_EQ(list("r n t 3 5 7 9 f32of32", ReadAs::eltwise),
            Lines{"c t n n n 3 5 0 7 0 9 f32of32:scale=vector,zp=vector"});
  EXPECT_EQ(list("r n n 3 5 7 9 s8u8s32of32"), Lines{"r n n n r 3 5 7 7 5 9 s8u8s32of32:none"});
}

TEST(Records, StarExpandsAsInAmdsBench) {
  EXPECT_EQ(list("r n n 3 5 7 9 *", ReadAs::eltwise).size(), 7U);
  EXPECT_EQ(list("r n n 3 5 7 9 *", ReadAs::gemm).size(), 5U);
  const CaseList cases = read_text(product("*"), "file");
  ASSERT_EQ(cases.size(), 14U);
  for (size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(cases[i].skip.empty(), i < 10 || i == 13);
}

TEST(Records, AmdsTokensRunInOrderAndTheScaleStepLast) {
  const Case c = only_case(product("u8s8s32of32:zp=scalar,relu,bias=na,clip,swish,matrix_mul=na"));
  ASSERT_EQ(ops_of(c), (std::vector<gemm8_op>{GEMM8_OP_RELU, GEMM8_OP_ADD, GEMM8_OP_CLIP,
                                              GEMM8_OP_SWISH, GEMM8_OP_MUL, GEMM8_OP_SCALE_SHIFT}));
  EXPECT_FALSE(c.bias);
  EXPECT_EQ(c.b_scale, (Operand{GEMM8_PER_COLUMN, GEMM8_F32}));
  EXPECT_EQ(c.post_ops[2], (PostOp{GEMM8_OP_CLIP, -64, 23}));
  EXPECT_EQ(c.post_ops[3].alpha, 2);
  EXPECT_EQ(c.post_ops[4].operand, (Operand{GEMM8_MATRIX, GEMM8_S32, 5, 1}));
  EXPECT_EQ(c.post_ops[4].operand2.value, 2);
  EXPECT_EQ(c.post_ops[5].operand, (Operand{GEMM8_PER_COLUMN, GEMM8_F32}));
  EXPECT_EQ(c.post_ops[5].operand2, (Operand{GEMM8_SCALAR, GEMM8_S8}));
}

TEST(Records, DefaultsAndSkips) {
  const std::pair<const char*, const char*> rows[] = {
      {"u8s8s32os32", "u8s8s32os32:none"},
      {"u8s8s32ou8:none", "u8s8s32ou8:b_scale=vector,scale=vector,zp=vector"},
      {"u8s8s32ou8:scale=none", "u8s8s32ou8:scale=none"},
      {"u8s8s32ou8:c_scale=s", "u8s8s32ou8:c_scale=scalar"},
      {"u8s8s32of32:a_scale=vector,bias,prelu",
       "u8s8s32of32:a_scale=vector,bias=f32,prelu=scalar:6"},
      {"u8s8s32os32:beta=1", "u8s8s32os32:accumulate"},
      {"u8s8s32os32:alpha=2,beta=9", "u8s8s32os32:a_scale=scalar:2,sum=9:0"},
      {"f32s8s32of32", "f32s8s32of32:a_quant=symmetric:scalar:s8"},
      {"s8s8s32of32:group_size=8,sym_quant_sf=f32", "s8s8s32of32:a_scale=vector,b_scale=vector"},
      {"s8s8s32of32:group_size=4", "s8s8s32of32:skip=scales_that_vary_along_K"},
      {"u8s8s16ou8", "u8s8s16ou8:skip=16-bit_accumulators"},
      {"f32f32f32of32:relu", "f32f32f32of32:relu,skip=float_GEMM"},
      {"u8s8s32os32:name=A%2cb\x1B[2J<\xC3\xA9>", "u8s8s32os32:name=A%2Cb%1B%5B2J%3C%C3%A9%3E"},
  };
  for (const auto& [given, printed] : rows) {
    EXPECT_EQ(list(product(given)), Lines{std::string("r n n n r 3 5 7 7 5 5 ") + printed});
  }
}

TEST(Records, BatchFilesGivePointerGroups) {
  const CaseList cases = read_text(
      "s8s8s32os32:group_count=2\ngroup_size=4\nr n n n n 1 2 3 3 2 2 none\n"
      "group_size=5\nc n n n r 4 5 6 4 6 4 relu\n*:group_count=1\ngroup_size=2\n"
      "r n n n n 1 2 3 3 2 2 none",
      "file");
  ASSERT_EQ(cases.size(), 2U + 13U);
  EXPECT_EQ(cases.line(0), "r n n n n 1 2 3 3 2 2 s8s8s32os32:pointers=4");
  EXPECT_EQ(cases.line(1), "c n n n r 4 5 6 4 6 4 s8s8s32os32:pointers=5,b_scale=vector,relu");
  EXPECT_EQ(cases.origin(1), "file:5");
}

TEST(Records, FurtherGroupsKeepTheOrderInMemory) {
  const auto groups = groups_of(only_case(
      "c t n n n 3 5 7 9 9 9 u8s8s32of32:pointers=2,more_groups=4x6x8x2,add=matrix:batch"));
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[1], only_case("c t n n n 6 8 2 2 2 6 u8s8s32of32:pointers=4,add=matrix:batch"));
}

TEST(Records, ConvolutionsWorkOutMAndK) {
  const Case c = only_case(
      "r n t n r - 6 - - - - u8s8s32os32:conv=2x9x8x4,kernel=3x2,stride=2,"
      "dilation=1x3,pad=1x0x2x1,groups=2");
  EXPECT_EQ(c.m, 2 * 5 * 3);
  EXPECT_EQ(c.k, 3 * 2 * 2);
  EXPECT_EQ(c.conv, (Convolution{2, 9, 8, 4, 2, 3, 2, 2, 2, 1, 3, 1, 0, 2, 1}));
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::string_view ascii, bool is_big) {
  std::string bytes;
  for (const char c : ascii) bytes += is_big ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST(Files, AsPeopleSaveAndTypeThem) {
  const std::string records =
      "r n n 3 5 7 9 *:bias=f32,gelu_tanh\nc t n n r 3 5 7 7 7 3 u8s8s32os8:relu,clip\n"
      "s8s8s32of32:group_count=1\ngroup_size=2\nr n n n n 1 2 3 3 2 2 bias=na,relu\n";
  const std::string batch =
      "--dt=u8:s8:f32,s8:s8:s8 --wtag=ab,ba\n--attr-post-ops=relu,tanh\n2x3:3x4\n";
  for (const std::string& clean : {records, batch}) {
    std::string upper = clean;
    for (char& c : upper) c = static_cast<char>(std::toupper(c));
    for (const std::string& saved :
         {upper, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean,
          "\xFF\xFE" + utf16(clean, false), "\xFE\xFF" + utf16(clean, true), utf16(clean, false),
          "\xFF\xFE" + utf16("#", false) + "\x01\xD8" + utf16("\n" + clean, false),
          replaced(clean, " ", "\t"), replaced(clean, " ", "\xC2\xA0"),
          replaced(clean, " ", "\xA0"), replaced(clean, "\n", " \n\n  "),
          replaced(clean, "\n", " # a, b\n"), replaced(clean, "\n", "#a\n"),
          replaced(clean, ",", ", "), replaced(clean, ",", " , "),
          clean.substr(0, clean.size() - 1), '"' + replaced(clean, "\n", "\";;\n\"") + '"'}) {
      EXPECT_EQ(list(saved), list(clean)) << saved;
    }
  }
  for (const std::string& saved :
       {replaced(records, " ", ","), replaced(replaced(records, " ", ";"), "\n", ";;\n;;;\n"),
        "stor transa transb m n lda ldb ops\n" + records,
        "sep=;\nOrder;Trans A;Trans B;M;N;K;LDC;Post-ops\n" + replaced(records, " ", ";"),
        '"' + replaced(replaced(records, " ", "\",\""), "\n", "\"\n\""),
        replaced(records, " 7 ", " 7.0 ")}) {
    EXPECT_EQ(list(saved), list(records)) << saved;
  }
}

TEST(Records, NamesStayText) {
  const std::pair<std::string, std::string> rows[] = {{"name=layer#1,relu", "layer#1"},
                                                      {"relu,name=\"fc1 add\" # tanh", "fc1 add"},
                                                      {"NAME = 'a, #b' relu", "a, #b"},
                                                      {"\"name=\"\"x;tanh\"\",relu\"", "x;tanh"},
                                                      {"relu # name=\"a\",tanh", ""}};
  for (const auto& [keys, name] : rows) {
    Case expected = only_case(product("u8s8s32of32:relu"));
    expected.name = name;
    EXPECT_EQ(only_case(product("u8s8s32of32:" + keys)), expected) << keys;
  }
}

TEST(Records, BatchesOfAocl51) {
  EXPECT_EQ(list("u8s8s32os32:bs=2\nr n n n n 2 3 4 4 3 3 none\nr n n n r 5 6 7 7 6 6 none"),
            (Lines{"r n n n n 2 3 4 4 3 3 u8s8s32os32:pointers=1",
                   "r n n n r 5 6 7 7 6 6 u8s8s32os32:pointers=1"}));
}

TEST(Records, MistakesNameTheirLineAndCause) {
  expect_refusals({
      {"", "no case"},
      {"# only a comment\n", "no case"},
      {"\r\n\r\n" + product("u8s8s32of32:gelu_tahn"), "did you mean 'gelu_tanh'?", 3},
      {product("u8s8s32of23"), "did you mean 'u8s8s32of32'?"},
      {product("u8s8s32of32:scale=scaler"), "did you mean 'scalar'?"},
      {product("u8s8s32of32:a_zpp=scalar"), "did you mean 'a_zp'?"},
      {product("u8s8s32of32:\x1B[2J"), "'\\x1B[2j'"},
      {product(""), "ends before its TYPE"},
      {"x n n 3 5 7 9 *", "unknown stor 'x'"},
      {"r no n 3 5 7 9 *", "unknown transa 'no'"},
      {"r n n 3 5 7 *", "but found 3"},
      {"r n n NaN 5 7 9 *", "'NaN' among them"},
      {"r n n -3 5 7 9 *", "m is '-3'"},
      {"r n n 3.000 5 7 9 *", "m is '3.000'"},
      {"r n n 99999999999999999999 5 7 9 *", "from 0 to 2147483647"},
      {"r n n 3 5 4 9 *", "--as=gemm"},
      {"r n n n n 3 5 7 6 5 5 *", "lda is 6"},
      {"c n t n n 3 5 7 3 4 3 f32f32f32of32", "ldb is 4"},
      {"stor transa transb n m x y type\n", "'m' must come before 'n'"},
      {"My shapes\n" + product("*"), "a comment starts with #"},
      {product("*\nstor transa transb m n lda ldb ops"), "cannot read", 2},
      {product("* ") + product("*"), "unknown key 'r'"},
      {product("u8s8s32of32:relu=1"), "takes no value"},
      {product("u8s8s32of32:bias="), "nothing after"},
      {product("u8s8s32of32:none,relu"), "'none'"},
      {product("u8s8s32of32:a_zp=s,a_zp=v"), "twice"},
      {product("u8s8s32of32:a_zp=per_column"), "cannot be per_column"},
      {product("u8s8s32of32:a_zp=scalar:u8:256"), "cannot hold 256"},
      {product("u8s8s32of32:b_zp=f32"), "integer type"},
      {product("u8s8s32of32:c_scale=s"), "integer output"},
      {product("u8s8s32of32:accumulate"), "s32 output"},
      {product("u8s8s32of32:clip=1:0"), "lower bound"},
      {product("u8s8s32of32:sum=1:0:s8"), "same size"},
      {product("u8s8s32of32:c_strides=4x1"), "overlap"},
      {product("u8s8s32of32:batch=2,c_batch=0"), "overlap"},
      {product("u8s8s32of32:batch=2x2,a_batch=21"), "2 batch dimensions"},
      {product("u8s8s32of32:call=gemm"), "call=gemm"},
      {product("u8s8s32of32:a_quant=symmetric"), "float operand"},
      {product("f32s8s32of32:a_quant=symmetric,a_scale=s"), "give neither"},
      {"r n n n n 3 5 7 - - - u8f32s32of32", "op_b must be r"},
      {"r n t n r - 5 - - - - u8s8s32os32:conv=1x2x2x3,kernel=3", "larger than the padded"},
      {"r n t n r 5 5 - - - - u8s8s32os32:conv=1x2x2x3", "must be 4"},
      {"s8s8s32of32:group_count=2\ngroup_size=1\nr n n n n 1 1 1 1 1 1 none", "within group 2", 3},
      {"s8s8s32of32:group_count=1\nr n n n n 1 1 1 1 1 1 none", "expected group_size", 2},
      {std::string("r n n\n\0\0", 8), "not a text file", 2},
      {"\n" + std::string(70000, 'r'), "longer than the limit", 2},
      {"r n n n n 1000000000 1000000000 1000000000 - - - *", "the limit is 64 GiB"},
      {"r n n n n 3000000000 1 1 - - - u8s8s32os32:name=skip=", "from 0 to 2147483647"},
      {"these are the shapes that we use in production\nr n n 1 1 1 1 *", "cannot read 'these"},
      {"r n n n n 0 0 0 - - - u8s8s32os32:batch=1000000x1000000", "more products"},
  });
}

}  // namespace
}  // namespace gemm8::driver::reading
