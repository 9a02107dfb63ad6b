// Running a test once for each ISA. Where the host lacks one, its test shows as skipped.
//
//   class Tails : public IsaTest {};
//   GEMM8_FOR_EACH_ISA(Tails);
//   TEST_P(Tails, AreMasked) { EXPECT_OK(gemm8_matmul(&desc, &context)); }
//
// The names end in the ISA's, so --gtest_filter='*/amx' picks one ISA.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::test {

// Every ISA that the library names, so that a new one cannot miss its tests.
std::vector<gemm8_isa> known_isas();
// The ISAs that the host and the cap allow, portable first.
std::vector<gemm8_isa> available_isas();

// Demands `isa`. 0 threads is the default count.
gemm8_context context_for(gemm8_isa isa, int threads = 1);

// How this thread's latest call ran.
gemm8_call_info last_call();
gemm8_host_info host_info();

class IsaTest : public testing::TestWithParam<gemm8_isa> {
 public:
  static std::string name(const testing::TestParamInfo<gemm8_isa>& info);

 protected:
  void SetUp() override;
  static gemm8_isa isa() { return GetParam(); }

  gemm8_context context = context_for(GetParam());
};

}  // namespace gemm8::test

#define GEMM8_FOR_EACH_ISA(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(gemm8::test::known_isas()), \
                           gemm8::test::IsaTest::name)
