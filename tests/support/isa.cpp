#include "tests/support/isa.hpp"

#include "tests/support/status.hpp"

namespace gemm8::test {

std::vector<gemm8_isa> known_isas() {
  std::vector<gemm8_isa> isas;
  for (gemm8_isa isa = GEMM8_ISA_PORTABLE; gemm8_isa_name(isa) != nullptr; ++isa) {
    isas.push_back(isa);
  }
  return isas;
}

std::vector<gemm8_isa> available_isas() {
  std::vector<gemm8_isa> isas = known_isas();
  std::erase_if(isas, [](gemm8_isa isa) { return gemm8_isa_obstacle(isa) != nullptr; });
  return isas;
}

gemm8_context context_for(gemm8_isa isa, int threads) {
  return {.size = sizeof(gemm8_context), .isa = isa, .num_threads = threads};
}

gemm8_call_info last_call() {
  gemm8_call_info info{.size = sizeof info, .method = ""};
  EXPECT_OK(gemm8_get_last_call(&info));
  return info;
}

gemm8_host_info host_info() {
  gemm8_host_info info{.size = sizeof info};
  EXPECT_OK(gemm8_get_host_info(&info));
  return info;
}

std::string IsaTest::name(const testing::TestParamInfo<gemm8_isa>& info) {
  return gemm8_isa_name(info.param);
}

void IsaTest::SetUp() {
  if (const char* obstacle = gemm8_isa_obstacle(isa())) GTEST_SKIP() << obstacle;
}

}  // namespace gemm8::test
