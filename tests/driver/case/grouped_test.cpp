// Scales along K and weights under 8 bits, in records and in benchdnn's options.
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

std::string product(const std::string& tail) { return "r n n n r 3 8 256 256 8 8 " + tail; }

TEST(GroupedRecords, PrintTheirDefaults) {
  const std::pair<const char*, const char*> rows[] = {
      {"f32s8s32of32:GGUF=q4_k,bias", "f32s8s32of32:gguf=Q4_K,bias=f32"},
      {"s8s8s32of32:gguf=Q8_0,relu", "s8s8s32of32:gguf=Q8_0,relu"},
      {"f32s8s32of32:gguf=Q4_0,a_quant=symmetric",
       "f32s8s32of32:gguf=Q4_0,a_quant=symmetric:scalar:s8"},
      {"f32u8s32of32:bits=4,k_group=32,codes=gptq,g_idx,b_zp=matrix:u8",
       "f32u8s32of32:k_group=32,bits=4,g_idx,codes=gptq,b_scale=matrix,b_zp=matrix:u8"},
      {"f32f16s32of32:k_group=64,bits=2,b_quant=u8",
       "f32f16s32of32:k_group=64,bits=2,b_quant=asymmetric:matrix:u8"},
      {"s8s8s32of32:k_group=64,a_scale=matrix,a_zp=group@32:per_column",
       "s8s8s32of32:k_group=64,a_scale=matrix:group@64,a_zp=per_column:group@32,b_scale=matrix"},
      {"s8s8s32os32:k_group=64,beta=1", "s8s8s32os32:k_group=64,b_scale=matrix,sum"},
      {"s8s8s32of32:group_size=64,sym_quant_sf=bf16",
       "s8s8s32of32:k_group=64,a_scale=matrix:bf16:group@64,b_scale=matrix:bf16"},
      {"u8s4s32os32:beta=1", "u8s8s32os32:bits=4,accumulate"},
      // As the first release listed it.
      {"u8s4s32os32:skip=integers_of_4_bits_or_fewer",
       "u8s4s32os32:skip=integers_of_4_bits_or_fewer"},
  };
  for (const auto& [given, printed] : rows) {
    EXPECT_EQ(list(product(given)), Lines{product(printed)});
  }
}

TEST(GroupedRecords, MistakesNameTheirCause) {
  expect_refusals({
      {product("f32s8s32of32:gguf=Q4_X"), "unknown GGUF type 'q4_x'"},
      {"r n n n r 3 8 96 - - - f32s8s32of32:gguf=Q6_K", "blocks of 256 weights do not divide"},
      {"r n n n n 3 8 96 - - - f32s8s32of32:gguf=Q4_0", "op_b must be r"},
      {product("f32s8s32of32:gguf=Q4_0,pointers=1,more_groups=1x1x1x40"), "k is 40"},
      {product("f32s8s32of32:gguf=Q4_0,k_group=32"), "gguf says the whole format"},
      {product("f32s8s32of32:gguf=Q4_0,b_scale=vector"), "leave out b_scale"},
      {product("f32u8s32of32:gguf=Q4_0"), "must be s8"},
      {product("f32s8s32of32:k_group=12,bits=4"), "a multiple of 8, or at least k"},
      {product("f32s8s32of32:k_group=32,bits=3"), "number of bits"},
      {product("f32s8s32of32:k_group=32,b_scale=none"), "need a b_scale"},
      {product("f32s8s32of32:k_group=32,bits=4,b_zp=248"), "b_zp must be from -8 to 247"},
      {product("f32s8s32of32:k_group=32,bits=2,b_value=2"), "b_value must be from -2 to 1"},
      {product("f32s8s32of32:k_group=32,codes=awq"), "codes=awq needs bits=4"},
      {product("f32u8s32of32:k_group=32,biased_codes"), "for an s8 B"},
      {product("f32s8s32of32:g_idx"), "need a k_group"},
      {product("f32s8s32of32:b_scale=matrix"), "b_scale cannot be matrix"},
      {product("s8s8s32os32:k_group=32,accumulate"), "no single integer sum"},
      {product("s8s8s32of32:a_scale=group@6"), "a multiple of 4"},
      {product("s8s8s32of32:a_scale=group@32,a_zp=2000"), "a_zp must be from -1024 to 1024"},
      {product("f32s8s32of32:a_scale=group@32"), "only an A of u8 or s8"},
      {product("s8s8s32of32:bias=group@32"), "for a product's a_scale or a_zp"},
      {product("s8s8s32of32:k_group=32,batch=2,b_batch=0,b_scale=matrix:batch"), "where B does"},
  });
}

TEST(GroupedBenchdnn, BecomesThatRecord) {
  const std::pair<const char*, const char*> rows[] = {
      {"--dt=s8:s4:f32 --attr-scales=src:per_ocic:f16:1x128+wei:per_ocic:bf16:64x1 "
       "--attr-zero-points=wei:per_ocic:s4:128x1",
       "s8s8s32of32:k_group=64,bits=4,codes=dense,a_scale=matrix:f16:group@128,"
       "b_scale=matrix:bf16,b_zp=matrix:s8"},
      {"--dt=u8:u2:f32 --wtag=ab --attr-scales=wei:per_oc",
       "u8u8s32of32:k_group=256,bits=2,codes=dense,b_scale=vector"},
      {"--dt=u8:u8:f32 --attr-scales=src:per_tensor:f32:1x32 --attr-zero-points=wei:common:4:u8",
       "u8u8s32of32:k_group=256,a_scale=matrix:group@32,b_scale=scalar:1,b_zp=scalar:u8:4"},
      {"--dt=u8:s8:f32 --attr-zero-points=src:per_tensor:u8:1x64",
       "u8s8s32of32:a_zp=matrix:u8:group@64"},
      {"--dt=u8:s8:f32 --attr-scales=wei:per_ocic:f32:256x1", "u8s8s32of32:b_scale=vector"},
  };
  for (const auto& [options, record] : rows) {
    EXPECT_EQ(list(std::string(options) + " 3x256:256x8"), Lines{product(record)});
  }
  const Case batched = only_case("--dt=s8 --attr-scales=wei:per_tensor:f32:32x1 2x5x3x64:1x5x64x7");
  EXPECT_EQ(batched.b_scale.batch_strides, (std::vector<int64_t>{0, 14}));
}

}  // namespace
}  // namespace gemm8::driver::reading
