// The list of kernel families, and demands for one by name.
#include "tests/support/families.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

// The tests for each family go by families_of(), so it must leave none out.
TEST(FamilyNames, AreDistinctAndEachBelongsToAnIsa) {
  const std::vector<const char*> names = family_names();
  std::set<std::string> of_some_isa;
  for (const gemm8_isa isa : known_isas()) {
    for (const char* name : families_of(isa)) of_some_isa.insert(name);
  }
  EXPECT_EQ(std::multiset<std::string>(names.begin(), names.end()),
            std::multiset<std::string>(of_some_isa.begin(), of_some_isa.end()));
  EXPECT_TRUE(of_some_isa.contains("portable"));
  for (const int32_t index : {INT32_MIN, -1, INT32_MAX}) {
    EXPECT_EQ(gemm8_family_name(index), nullptr);
  }
}

class Families : public IsaTest {
 protected:
  static constexpr int64_t kM = 2, kN = 37, kK = 70;

  Random random;
  std::vector<uint8_t> a = random.bytes<uint8_t>(kM * kK);
  std::vector<int8_t> b = random.bytes<int8_t>(kK * kN);
  std::vector<int32_t> c = std::vector<int32_t>(kM * kN);
  Matmul matmul{kM, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data())};
};
GEMM8_FOR_EACH_ISA(Families);

TEST_P(Families, ADemandIsMetOrRefusedWithCUntouched) {
  int met = 0, refused = 0;
  for (const char* name : family_names()) {
    std::ranges::fill(c, 7);
    context.family = name;
    if (const gemm8_status status = gemm8_matmul(&matmul, &context); status == GEMM8_OK) {
      ++met;
      EXPECT_STREQ(last_call().method, name);
      EXPECT_TRUE(oracle_accepts(matmul.c_desc())) << name;
    } else {
      ++refused;
      EXPECT_REFUSED(status, name, GEMM8_UNSUPPORTED);
      EXPECT_EQ(c, std::vector<int32_t>(c.size(), 7));
    }
  }
  EXPECT_GE(met, isa() == GEMM8_ISA_PORTABLE ? 1 : 2);
  EXPECT_GT(refused, 0);
}

TEST_P(Families, AnUnknownNameIsRefused) {
  context.family = "no_such_family";
  EXPECT_REFUSED(gemm8_matmul(&matmul, &context), "no_such_family");
}

TEST_P(Families, APlanKeepsItsFamilyButNotTheCallersString) {
  std::string name = "portable";
  const Plan plan(matmul, with_family(context, name.c_str()));
  std::ranges::fill(name, 'x');
  plan.run(kM, a.data(), c.data());
  EXPECT_STREQ(last_call().method, "portable");
  EXPECT_TRUE(oracle_accepts(matmul.c_desc()));
}

}  // namespace
}  // namespace gemm8::test
