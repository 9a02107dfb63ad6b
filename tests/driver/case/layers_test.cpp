// The problems of benchdnn's conv, ip and brgemm drivers.
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

TEST(Layers, MeanWhatTheseRecordsDo) {
  const std::pair<std::string, std::string> rows[] = {
      {"--conv mb1ic2oc4ih5kh3",
       "r n t n r 9 4 18 - - - u8s8s32os32:conv=1x5x5x2,kernel=3,b_scale=none,bias"},
      // The minibatch is 2, the padding follows from the output, and dilation counts from 0.
      {"--dir=FWD_I g2ic4ih9iw8oc6oh5ow8kh3kw2sh2dw1_n\"a#b\"",
       "r n t n r - 6 - - - - "
       "u8s8s32os32:conv=2x9x8x4,kernel=3x2,stride=2x1,dilation=1x2,pad=1,groups=2,name=a#b"},
      {"--dir=FWD_D --mb=3 --stag=nwc --wtag=owi ic2iw8oc4ow4kw3sw2pw1",
       "r n t n n - 4 - - - - u8s8s32os32:conv=3x1x8x2,kernel=1x3,stride=1x2,pad=0x1x0x0"},
      {"--dir=FWD_I mb1ic2id3ih4iw4oc4kd1kh1kw1", "r n t n r - 4 - - - - u8s8s32os32:conv=3x4x4x2"},
      {"--dir=FWD_I ic2oc4id5od3kd3sd2pd1",
       "r n t n r 54 4 54 - - - u8s8s32os32:conv=2x5x5x5x2,kernel=3,stride=2,pad=1"},
      {"--dir=FWD_I --attr-zero-points=src:per_dim_1 ic2oc4iw5kw3",
       "r n t n r 6 4 6 - - - u8s8s32os32:conv=2x5x2,kernel=3,a_zp=per_column"},
      {"--dir=FWD_I --attr-zero-points=src:common:-1 ic2oc4ih5kh3ph1",
       "r n t n r - 4 - - - - u8s8s32os32:conv=2x5x5x2,kernel=3,pad=1,a_zp=-1"},
      {"--dir=FWD_I --attr-scales=wei:3 --attr-post-ops=add:f32:per_oc+mul:s8:per_tensor "
       "ic2oc4ih5kh1",
       "r n t n r - 4 - - - - u8s8s32os32:conv=2x5x5x2,b_scale=vector,add=vector,mul=matrix:s8"},
      {"--ip --attr-scales=wei:1 mb7ic3ih2oc5",
       "r n n n r 7 5 12 - - - u8s8s32os32:b_scale=vector,bias"},
      {"--dir=FWD_I --wtag=oi mb7ic3oc5", "r n t n n 7 5 3 - - - u8s8s32os32"},
      {"--brgemm --bs=3 --beta=1 --ld=40::9 --batch-kind=offs 2x4:4x5",
       "r n n n r 2 5 12 40 - 9 u8s8s32os32:accumulate"},
      {"--alpha=2 --beta=0.5 2x4:4x5", "r n n n r 2 5 4 - - - u8s8s32os32:alpha=2,beta=0.5"}};
  for (const auto& [text, record] : rows) {
    EXPECT_EQ(list("--dt=u8:s8:s32 " + text), list(record)) << text;
  }
  EXPECT_EQ(list("ic2oc4ih5kh3\nic2oc4").size(), 2U);
  EXPECT_EQ(only_case("ic2oc4n\"" + std::string(1500, 'a') + '"').name, std::string(1024, 'a'));
}

TEST(Layers, WhatIsOutOfScopeIsSkippedByName) {
  const std::pair<std::string, std::string> rows[] = {
      {"--dir=BWD_D ic2oc4ih5kh3", "backward"},
      {"--deconv ic2oc4ih5oh7kh3ph0", "deconvolution"},
      {"ic2oc4ih9oh2kh3ph0", "negative padding"},
      {"--stag=nchw ic2oc4ih5kh3", "channels-last"},
      {"--dtag=nChw16c ic2oc4ih5kh3", "blocked"},
      {"--attr-scales=src:per_dim_1 ic2oc4ih5kh3", "input scales"},
      {"--attr-zero-points=src:1 ic2oc4ih5kh3", "by pixel"},
      {"--attr-post-ops=add:f32:per_dim_0 ic2oc4ih5kh3", "only some of"},
      {"--attr-post-ops=dw:k3s1p1:u8 ic2oc4ih5kh1", "post-op"},
      {"--attr-scales=attr_post_op_dw_wei:per_oc --attr-post-ops=dw:k3s1p1 ic2oc4ih5kh1",
       "post-op"},
      {"mb1ic1oc1iw5000000000kw3", "31 bits"},
      {"mb1ic5000000000oc1iw1kw1", "31 bits"},
      {"--cfg=f32_wino --alg=wino ic2oc4ih5kh3", "float"}};
  for (const auto& [text, reason] : rows) {
    EXPECT_NE(only_case("--dt=u8:s8:u8 " + text).skip.find(reason), std::string::npos) << text;
  }
}

TEST(Layers, MistakesNameTheirCause) {
  expect_refusals({{"--conv ic2oc4ih5", "size of its kernel"},
                   {"ic2oc4ih2kh5", "larger than the padded"},
                   {"g3ic2oc4ih5kh3", "multiples of g"},
                   {"ic2oc4kh3", "ih is missing"},
                   {"ic2oc4ih5hk3", "did you mean 'kh'?"},
                   {"--dir=FWD ic2oc4", "unknown direction"}});
}

}  // namespace
}  // namespace gemm8::driver::reading
