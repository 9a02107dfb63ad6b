// Spreadsheets, as people make them.
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

TEST(Table, SizesSuffice) {
  for (const char* text : {
           "M,N,K\n64,256,1024\n",
           "k;m;n\r\n1024;64;256\r\n",
           "m\tn\tk\n64\t256\t1024",
           "M    N    K\n64   256  1024\n",
           "| M | N | K |\n|--:|--:|--:|\n| 64 | 256 | 1024 |\n",
           "Our layers,,\n2024 figures\n\nM (rows),N,K\n,,\nEncoder,,\n64,256,1024\n# 1,2,3\n",
           ",M,N,K\n0,64.0,256.0,1024.0\n",
           "M,N,K\n6.40E+01,2.56E+02,1.024E+03\nTotal,256,1024\n",
           "# M,N,K\n64,256,1024\n",
           "Size\nM;N;K;shape\n64;256;1024;wide\n",
           "Shape (MxNxK)\n64x256x1024\n",
           "id;problem\n7;64 x 1024 : 1024 x 256\n",
           "sep=;\n\"M\";\"N\";\"K\";lda\n64,00;256;1.024;\n",
           "M,N,K,lda,comment\n64,256,\"1,024\",NaN,\"add\n1,2,3\"\n",
           ("stor,transa,transb,op_a,op_b,m,n,k,lda,ldb,ldc,type\nr,n,n,n,r,64,256,1024,,,,"
            "u8s8s32of32"),
           ("stor,transa,transb,op_a,op_b,m,n,k,lda,ldb,ldc,type,comment\n"
            "r,n,n,n,r,64,256,1024,-,-,-,u8s8s32of32,add"),
           ("stor transa transb op_a op_b m k n lda ldb ldc type\nr n n n r 64 1024 256 - - - "
            "u8s8s32of32"),
       }) {
    const CaseList cases = read_text(text, "file");
    EXPECT_EQ(lines_of(cases), list("r n n n r 64 256 1024 - - - u8s8s32of32")) << text;
    EXPECT_EQ(cases.warnings, Lines{}) << text;
  }
}

TEST(Table, FurtherColumns) {
  const CaseList cases = read_text(
      "Layer,Owner,M,N,K,Trans B,ldc,dt,Count,batch,Post-ops\n"
      "\"fc #1, relu\",add,3,5,7,TRUE,9,int8:int8:float32,12,1,bias=f32,tanh\n"
      "#2,,3,5,7,,,f32:f32:f32,,2,\n",
      "file");
  EXPECT_EQ(lines_of(cases),
            list("r n t n r 3 5 7 - - 9 s8s8s32of32:bias=f32,tanh,calls=12,name='fc #1, relu'\n"
                 "r n n n r 3 5 7 - - - f32f32f32of32:batch=2,name=#2"));
  EXPECT_EQ(cases.warnings, Lines{"file: the column 'Owner' is not read"});
  EXPECT_EQ(cases.origin(1), "file:3");
}

TEST(Table, ARecordsKeysMayFillSeveralColumns) {
  const std::string header = "stor,transa,transb,op_a,op_b,m,n,k,lda,ldb,ldc,type";
  for (const auto& [columns, cells] :
       {std::pair{",bias,post_op1,post_op2", "u8s8s32of32,bias=f32,relu,name=x"},
        {",ops,name", "u8s8s32of32,\"bias=f32,relu\",name=x"},
        {"", ",u8s8s32of32:bias=f32,relu,name=x"}}) {
    EXPECT_EQ(list(header + columns + "\nr,n,n,n,r,3,5,7,7,5,5," + cells),
              list("r n n n r 3 5 7 7 5 5 u8s8s32of32:bias=f32,relu,name=x"))
        << cells;
  }
}

TEST(Table, TypesComeFromDt) {
  const CaseList cases =
      read_cases({.arguments = {"--dt=s8:s8:s32,u8:u8:bf16"}, .case_texts = {"m,n,k\n3,5,7"}});
  EXPECT_EQ(lines_of(cases),
            list("r n n n r 3 5 7 - - - s8s8s32os32\nr n n n r 3 5 7 - - - u8u8s32obf16"));
  EXPECT_EQ(cases.warnings, Lines{});
}

TEST(Table, ACommentIsNoHeader) {
  EXPECT_EQ(list("# m n k\n2x3:3x4 # m, n, k\n"), list("2x3:3x4"));
  EXPECT_EQ(list("# m,n,k\nr n n 3 5 7 9 * # sizes, m, n, k\n"), list("r n n 3 5 7 9 *"));
}

TEST(Table, MistakesNameTheirLineAndCause) {
  expect_refusals({
      {"M,N,K\n1,2,3\n1,,3", "n is missing", 3},
      {"M;N;K\n1;2;1.000", "may be a fraction or thousands", 2},
      {"M,N,K\n1,2,3.5", "k is '3.5'", 2},
      {"M,N,K\n1,2,1,024", "more cells than the header", 2},
      {"M,N,K\n#DIV/0!,2,3", "m is '#DIV/0!'", 2},
      {"M,N,K\n1,2,1.02E+03", "write all its digits", 2},
      {"M,N,K,m\n1,2,3,4", "two columns"},
      {"M,N,K,type\n1,2,3,int8", "neither like u8:s8:f32", 2},
      {"M,N,K,name\n1,2,3,\"a\n4,5,6,b", "never closed", 2},
      {"rows,columns,depth\n1,2,3", "unknown format"},
      {"{\"m\": 1}", "unknown format"},
  });
}

}  // namespace
}  // namespace gemm8::driver::reading
