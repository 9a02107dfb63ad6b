// benchdnn's batch files and command lines keep benchdnn's meaning.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

// What follows TYPE in the line of the one case.
std::string keys_for(const std::string& text) {
  const std::string line = to_line(only_case("--dt=u8:s8:f32 " + text));
  return line.substr(line.find(':') + 1);
}

TEST(Benchdnn, ListsMultiplyWithTheTypeOutermost) {
  EXPECT_EQ(list("--bia-dt=undef,s8 --bia_mask=1,2 --dt=u8:s8:f32,s8:u8:s32 --wtag=ba 2x3:3x4"),
            (Lines{"r n t n n 2 4 3 3 3 4 u8s8s32of32:none",
                   "r n t n n 2 4 3 3 3 4 u8s8s32of32:b_scale=none,bias=per_row:s8",
                   "r n t n n 2 4 3 3 3 4 u8s8s32of32:b_scale=none,bias=s8",
                   "r n t n n 2 4 3 3 3 4 s8u8s32os32:none",
                   "r n t n n 2 4 3 3 3 4 s8u8s32os32:b_scale=none,bias=per_row:s8",
                   "r n t n n 2 4 3 3 3 4 s8u8s32os32:b_scale=none,bias=s8"}));
}

TEST(Benchdnn, TokensAndState) {
  const std::pair<const char*, size_t> rows[] = {
      {"--stag=ab,ba 1x1:1x1 1x1:1x1", 4},
      {"--stag=ab,ba --reset 1x1:1x1", 1},
      {"--stag=ab,ba --stag= 1x1:1x1", 1},
      {"--attr-post-ops=,relu, 1x1:1x1", 3},
      {"--stag=ab,\\\n # a comment\n ba, \\\n any 1x1:1x1", 3},
      {"1x1:1x1 # 1x1:1x1\n#1x1:1x1", 1},
      {"--matmul --mode=P -v1 --skip-impl=ref,gemm 1x1:1x1_n\"a*3\"", 1},
      {"--runtime_dims_masks=0,1:0 --attr-fpmath=bf16,tf32:true --bia_dt=f32 1x1:1x1", 4},
      {"--match=NCF.*1 1x1:1x1nNCF:1 1x1:1x1nNCF:2 1x1:1x1nDLRM:1", 1},
      {"--match=wtag=ba --wtag=ab,ba 1x1:1x1", 1},
      {R"(--match=\(a*\)*z\|q 1x1:1x1naaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa 1x1:1x1nq)", 1},
      {"--match=(a*)*z|q 1x1:1x1naaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa 1x1:1x1nq", 1},
      {"--match=sum+relu --attr-post-ops=sum+relu,relu 1x1:1x1", 1},
  };
  for (const auto& [text, count] : rows) EXPECT_EQ(list(text).size(), count) << text;
  EXPECT_EQ(only_case("2x3:3x4_n\"Mn:a/b*3\"").name, "Mn:a/b*3");
  EXPECT_EQ(only_case("--cfg=u8s8bf16 2x3:3x4"), only_case("--dt=u8:s8:bf16 2x3:3x4"));
}

TEST(Benchdnn, TagsStridesAndBroadcasts) {
  const Case c = only_case("--dt=s8 --stag=acbd --wtag=abdc --dtag=bax 2x3x4x5:1x3x5x6");
  EXPECT_EQ(c.batch_dims, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(c.a, (Matrix{GEMM8_S8, 15, 1, {60, 5}}));
  EXPECT_EQ(c.b, (Matrix{GEMM8_S8, 1, 5, {0, 30}}));
  EXPECT_EQ(c.c, (Matrix{GEMM8_S8, 6, 1, {24, 48}}));
  EXPECT_EQ(c.weights, Weights::plain);
  EXPECT_TRUE(c.post_ops.empty());

  const Case strided = only_case("--dt=s8 --strides=99x1x7::200x20x2 3x4x5:3x5x6");
  EXPECT_EQ(strided.a, (Matrix{GEMM8_S8, 1, 7, {99}}));
  EXPECT_EQ(strided.c, (Matrix{GEMM8_S8, 20, 2, {200}}));
  EXPECT_EQ(strided.weights, Weights::packed);
}

TEST(Benchdnn, AttributesKeepTheirMeaning) {
  const std::pair<const char*, const char*> rows[] = {
      {"--attr-scales=src:common:0.5+wei:per_oc:bf16+dst:common:4 2x3:3x4",
       "a_scale=scalar:0.5,b_scale=vector:bf16,scale=scalar:0.25,zp=none"},
      {"--attr-zero-points=src:common:-5:u8+wei:per_oc:s8+dst:common:2 --attr-post-ops=relu "
       "2x3:3x4",
       "a_zp=scalar:-5,b_scale=none,b_zp=vector:s8,relu,scale=none,zp=scalar:s32:2"},
      {"--attr-scales=src:2+wei:5 2x3x4:2x4x5", "batch=2,a_scale=vector,b_scale=vector:batch"},
      {"--attr-scales=src:per_tensor:f16:1x32+wei:per_ocic:f32:32x1 2x32:32x4",
       "a_scale=vector:f16,b_scale=vector"},
      {"--bia-dt=f32 --bia_mask=5 2x3x4:1x4x5", "batch=2,b_batch=0,b_scale=none,bias=vector:batch"},
      // In post-ops per_oc is dimension 1, which is M if there is a batch.
      {"--attr-post-ops=add:s8:per_oc+prelu:per_oc 2x3:3x4",
       "b_scale=none,add=vector:s8,prelu=vector"},
      {"--attr-post-ops=add:s8:per_oc 2x3x4:2x4x5", "batch=2,b_scale=none,add=per_row:s8"},
      {"--attr-post-ops=binary_mul:f32:3:ba+max:f32 2x3:3x4",
       "b_scale=none,mul=matrix:strides@1x2,max=scalar"},
      {"--attr-post-ops=sub:f32:6:abc:99x8x1 2x3x4:2x4x5",
       "batch=2,b_scale=none,sub=matrix:strides@8x1"},
      {"--attr-post-ops=sum:0.5:2:s32+relu:0.25+swish+clip+eltwise_logistic:1:2:3+linear:2:-1 "
       "2x3:3x4",
       "b_scale=none,sum=0.5:2:s32,leaky_relu=0.25,swish=0,clip=0:0,sigmoid,linear=2:-1"},
      {"--attr-post-ops=soft_relu:-1+eltwise_srelu:1+mish:3 2x3:3x4",
       "b_scale=none,softplus=-1,softplus,mish"},
  };
  for (const auto& [text, keys] : rows) EXPECT_EQ(keys_for(text), keys);
}

TEST(Benchdnn, WhatTheLibraryLacksIsSkippedWithItsReason) {
  const std::pair<const char*, const char*> rows[] = {
      {"--reset", "float GEMM"},
      {"--dt=bf16:s8:f32", "float GEMM"},
      {"--dt=s4:s4:f32", "integers of 4 bits or fewer"},
      {"--bia-dt=f8_e4m3", "a type that gemm8 lacks"},
      {"--encoding=csr+0.99::", "sparse encoding"},
      {"--wtag=BA16a64b4a", "blocked layout"},
      {"--strides=::1x1", "strides that overlap"},
      {"--strides=99999999999x1::", "strides that reach past the memory limit"},
      {"--attr-post-ops=mul_inplace:f32", "a post-op that gemm8 lacks"},
      {"--attr-scales=wei:per_ocic:f16:2x1", "groups along K that do not fill 32-bit words"},
      {"--attr-zero-points=src:per_dim_1", "groups along K that do not fill 32-bit words"},
      {"--dt=s8:u4:f32 --attr-zero-points=wei:common:-1",
       "a zero point too large for groups along K"},
      {"--attr-scales=wei:per_oc:f32:1x2", "scales or zero points for blocks of rows or columns"},
      {"--attr-post-ops=log", "a post-op that gemm8 lacks"},
      {"--attr-post-ops=select:u8.per_oc", "a post-op that gemm8 lacks"},
      {"--attr-post-ops=clip:1:0", "invalid in benchdnn too"},
      {"--attr-dropout=0.5:123", "dropout or stochastic rounding"},
  };
  for (const auto& [option, reason] : rows) {
    EXPECT_EQ(only_case(std::string("--dt=u8:s8:f32 ") + option + " 2x64:64x4").skip, reason);
  }
  EXPECT_EQ(only_case("--dt=s8 1x1:1x3000000000").skip, "a size beyond 31 bits");
  EXPECT_EQ(only_case("--strides=99999999999x1:: 2x64:64x4").skip, "float GEMM");
  for (const char* text :
       {"--grouped=0:4:balanced 16x8:4x8x2", "--grouped=1:2:3+5 --dtag=acb 4x8:8x2",
        "--grouped=0:2:3+5 --wtag=bac 8x4:2x4x2"}) {
    EXPECT_EQ(only_case(std::string("--dt=s8 ") + text).skip,
              "grouped matmul other than by listed rows");
  }
}

TEST(Benchdnn, EachExpertWithRowsIsAPointerGroup) {
  EXPECT_EQ(list("--dt=u8:s8:f32 --wtag=acb --grouped=0:4:0+3+1+5:5 --attr-scales=src:1+wei:5 "
                 "--attr-zero-points=wei:1:s8 --attr-post-ops=mul:f16:3:grouped 9x8:4x8x6"),
            Lines{"r n t n n 3 6 8 8 8 6 u8s8s32of32:pointers=1,more_groups=1x1x6x8/1x5x6x8,"
                  "a_scale=vector,b_scale=vector,b_zp=scalar:s8,mul=matrix:f16"});
  EXPECT_EQ(
      only_case("--dt=s8 --grouped=0:2:3+5 --attr-scales=wei:7:f32:4x1 8x8:2x8x6").b_format.k_group,
      4);
}

TEST(Benchdnn, TheWordsOfEarlierReleases) {
  EXPECT_EQ(keys_for("--attr-scales=src:common:0.5*+wei:per_oc:0.5* "
                     "--attr-zero-points=src:common:-3* 2x3:3x4"),
            "a_scale=scalar:0.5,a_zp=scalar:-3,b_scale=vector");
  EXPECT_EQ(keys_for("--bia_dt=s8 --attr-oscale=common:2.25* --attr-post-ops=relu 2x3:3x4"),
            "b_scale=none,bias=s8,scale_shift=scalar:2.25,relu");
  EXPECT_EQ(keys_for("--attr-post-ops=add:f32:per_mb_w 2x3x4x5:2x3x5x6"),
            keys_for("--attr-post-ops=add:f32:9 2x3x4x5:2x3x5x6"));
}

TEST(Benchdnn, TokensMayStandInTheCellsOfASpreadsheet) {
  const Lines clean =
      list("--reset\n--dt=s8,u8 --wtag=ba\n--attr-post-ops=relu, 2x3:3x4n\"a,1x1:1x1\" # b");
  ASSERT_EQ(clean.size(), 4U);
  for (const char* saved : {
           R"(--reset,,,
"--dt=s8,u8",--wtag=ba,,
"--attr-post-ops=relu,","2x3:3x4n""a,1x1:1x1""",#,b)",
           R"(--reset;;;
--dt=s8,u8;--wtag=ba;;
--attr-post-ops=relu,;"2x3:3x4n""a,1x1:1x1""";#;b)",
           R"("--dt=s8,u8" --wtag=ba "--attr-post-ops=relu," "2x3:3x4n""a,1x1:1x1""")",
       }) {
    EXPECT_EQ(list(saved), clean) << saved;
  }
  EXPECT_EQ(list("--dt=s8,u8,--wtag=ba,2x3:3x4,5x6:6x7"),
            list("--dt=s8,u8 --wtag=ba 2x3:3x4 5x6:6x7"));
  EXPECT_EQ(list("--dt=s8 --attr-post-ops=relu,\n2x3:3x4").size(), 2U);
}

TEST(Benchdnn, OtherSpellings) {
  const std::pair<std::string, std::string> rows[] = {
      {"1x8:8x4:1x4", "1x8:8x4"},
      {"64 x 512 : 512 x 256  2x2x3 :2x3x4", "64x512:512x256 2x2x3:2x3x4"},
      {"128x768x3072", "128x3072:3072x768"},
      {"--stag=cn --wtag=oi --dtag=nc 2x3:3x4", "--stag=ba --wtag=ab --dtag=ab 2x3:3x4"},
      {"--stag=nwc 5x2x3:5x3x4", "--stag=acb 5x2x3:5x3x4"},
      {"--attr-scales=src:common 2x3:3x4", "--attr-scales=src:common:1 2x3:3x4"},
      {"--attr-scales=src:common:1e+06+wei:per_oc 2x3:3x4",
       "--attr-scales=src:common:1000000+wei:per_oc 2x3:3x4"},
      {"--attr-dropout=0 2x3:3x4", "2x3:3x4"},
      {"--strides=3x1::,4x1:4x1:4x1 2x3:3x4",
       "--strides=3x1:: 2x3:3x4 --strides=4x1:: --wtag=ab 2x3:3x4"}};
  for (const auto& [text, usual] : rows) {
    EXPECT_EQ(list("--dt=u8:s8:s32 " + text), list("--dt=u8:s8:s32 " + usual)) << text;
  }
  EXPECT_EQ(list("128x768x3072"), list("--dt=u8:s8:f32 128x3072:3072x768"));

  const CaseList named =
      read_text("--start=1 --dt=s8 4x4:4x4_n\"layer #1 --reset\" 8x8:8x8", "file");
  ASSERT_EQ(named.size(), 2U);
  EXPECT_EQ(named[0].name, "layer #1 --reset");
  EXPECT_EQ(named[0].skip, "before --start");
  EXPECT_EQ(named[1].skip, "");
}

TEST(Benchdnn, MistakesNameTheirLineAndCause) {
  std::string huge;
  for (const char* option : {"--dt=", "--stag=", "--wtag=", "--dtag="}) {
    huge += option + std::string(999, ',') + '\n';
  }
  expect_refusals({
      {"--reset\n--atr-scales=src:common:1", "did you mean '--attr-scales'?", 2},
      {"--dt=u8:s8:f23", "did you mean 'f32'?"},
      {"--dt=u8:s8", "one data type or three"},
      {"--dt u8:s8:f32", "needs '='"},
      {"--stag=aab", "unknown tag"},
      {"--strides=4x1:4x1", "both colons"},
      {"--attr-post-ops=gelu_tnah", "did you mean 'gelu_tanh'?"},
      {"--attr-post-ops=add", "needs a type"},
      {"--attr-post-ops=prelu:per_oc:f32", "more parts"},
      {"--attr-scales=wei:per_co", "did you mean 'per_oc'?"},
      {"--attr-scales=wei:common:-1", "negative"},
      {"--attr-zero-points=src:common:1.5", "whole number"},
      {"--match=[", "no regular expression"},
      {"--dt=u8:s8:f32", "no case"},
      {"2x3:3x4\n\n2x3:4x4\n2x3:3x4", "differ in K", 3},
      {"2x3:1x3x4", "number of dimensions"},
      {"2x2x3:3x3x4", "equal, or 1"},
      {"2x3:3x4:2x5", "must be 2x4"},
      {"2x3", "a problem is MxK:KxN"},
      {"2x3:3x4 stray", "cannot read 'stray'"},
      {"2x3:3xfour", "a size is"},
      {"--dt=s8 --stag=abc 2x3:3x4", "does not fit"},
      {"--dt=s8 --stag=ab --strides=3x1:: 2x3:3x4", "both a tag and strides"},
      {"2x3:3x4 --stag=ab,\\", "ends after a backslash"},
      {"1000000000x1000000000:1000000000x1000000000", "the limit is 64 GiB"},
      {"--dt=s8 9999x9999x9999:9999x9999x1", "the limit is 64 GiB"},
      {"--grouped=0:3:8+8", "2 sizes for 3 groups"},
      {"--grouped=0:2:8+8 17x4:2x4x5", "must add up to M"},
      // The second would be refused for its K, if any were expanded before all are counted.
      {huge.substr(0, huge.find("--wtag")) + "1x1:1x1 1x1:2x1 1x1:1x1 1x1:1x1 1x1:1x1", "limit", 3},
      {huge + "1x1:1x1", "1e+12 cases; the limit is 4000000", 5},
  });
}

class CommandLine : public testing::Test {
 protected:
  CommandLine() { std::filesystem::create_directories(folder_ / "inner"); }
  ~CommandLine() override { std::filesystem::remove_all(folder_); }

  std::string file(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }
  static Lines run(const Lines& arguments) { return lines_of(read_cases({arguments})); }
  static void expect_error(const Lines& arguments, std::string_view words) {
    const std::string message = error_from([&] { run(arguments); });
    EXPECT_NE(message.find(words), std::string::npos) << message;
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "gemm8-cases-" + std::to_string(getpid());
};

TEST_F(CommandLine, StateFlowsIntoAndOutOfIncludes) {
  file("inner/shapes", "2x3:3x4");
  file("inner/middle", "--batch=shapes --wtag=ba");
  const CaseList cases = read_cases({{file("top", "--dt=s8\n--batch=inner/middle 5x6:6x7")}});
  EXPECT_EQ(lines_of(cases), list("--dt=s8 2x3:3x4 --wtag=ba 5x6:6x7"));
  EXPECT_TRUE(cases.origin(0).ends_with("inner/shapes:1"));
  EXPECT_TRUE(cases.origin(1).ends_with("top:2"));
}

TEST_F(CommandLine, OptionsReachFilesButFilesDoNotReachEachOther) {
  const std::string shapes = file("shapes", "2x3:3x4");
  const std::string other = file("other", "--reset --stag=ba 1x1:1x1");
  const Lines expected = list("--dt=u8:s8:f32 2x3:3x4");
  EXPECT_EQ(run({"--dt=u8:s8:f32", shapes}), expected);
  EXPECT_EQ(run({shapes, "--dt", "u8:s8:f32"}), expected);
  EXPECT_EQ(run({"--dt=u8:s8:f32", "--batch=" + shapes}), expected);
  EXPECT_EQ(run({"--dt=u8:s8:f32", other, shapes}).back(), expected[0]);
  EXPECT_EQ(lines_of(read_cases({{"--dt=u8:s8:f32"}, {"2x3:3x4"}})), expected);
  EXPECT_EQ(run({"--dt=s8", "1x1:1x1", "--dt=u8:s8:f32", "2x3:3x4"}).back(), expected[0]);
  EXPECT_EQ(read_cases({{"--dt=s8"}, {expected[0]}}).warnings.size(), 1U);
}

TEST_F(CommandLine, BadArgumentsAndIncludesAreRefused) {
  expect_error({}, "no case");
  expect_error({"--wtg=ab", "1x1:1x1"}, "did you mean '--wtag'?");
  expect_error({file("a", "") + ".missing"}, "No such file");
  expect_error({file("a", "--reset\n--batch=missing")}, "a:2: cannot find the batch file");
  file("b", "\n\n--batch=./a");
  expect_error({file("a", "--batch=b")}, "b:3: an include cycle");

  // Each level includes the next twice.
  const auto chain = [&](int depth) {
    std::string top = file("level0", "--reset");
    for (int i = 1; i <= depth; ++i) {
      const std::string include = " --batch=level" + std::to_string(i - 1);
      top = file("level" + std::to_string(i), include + include);
    }
    return top;
  };
  expect_error({chain(40)}, "nest deeper");
  expect_error({chain(30)}, "more files and includes");
}

}  // namespace
}  // namespace gemm8::driver::reading
