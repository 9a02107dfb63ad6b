// What the generated cases cover.
#include "bench/driver/generate/generate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "bench/driver/case/read.hpp"
#include "bench/driver/generate/options.hpp"
#include "src/epilogue/ops.hpp"

namespace gemm8::driver {
namespace {

// A misspelt choice would otherwise count as one that goes with nothing.
TEST(Options, EveryChoiceCanBeReached) {
  for (size_t option = 0; option < options().size(); ++option) {
    for (size_t choice = 0; choice < options()[option].size(); ++choice) {
      const auto is_valid = [&](Choices choices) {
        choices[option] = choice;
        return case_from(choices, Key(0)).has_value();
      };
      EXPECT_TRUE(std::ranges::any_of(starting_points(), is_valid)) << options()[option][choice];
    }
  }
}

// Counted from the cases, apart from the generator's own record.
TEST(AllPairs, CrossesTypesFormsPackingAndPostOps) {
  std::set<std::pair<int, int>> op_and_output, zero_points, bias_and_weights, inputs;
  for (const Case& c : all_pairs(0)) {
    for (const PostOp& op : c.post_ops) op_and_output.insert({op.op, c.c.type});
    if (c.kind == Kind::eltwise) continue;
    zero_points.insert({c.a_zero_point.form, c.b_zero_point.form});
    bias_and_weights.insert({c.bias.type, static_cast<int>(c.weights)});
    inputs.insert({c.a.type, c.b.type});
  }
  EXPECT_EQ(op_and_output.size(), detail::kPostOps.size() * 6);
  EXPECT_TRUE(zero_points.contains({GEMM8_MATRIX, GEMM8_MATRIX}));
  std::erase_if(zero_points, [](auto forms) {
    return forms.first == GEMM8_MATRIX || forms.second == GEMM8_MATRIX;
  });
  EXPECT_EQ(zero_points.size(), 4U * 3);
  EXPECT_EQ(bias_and_weights.size(), 7U * 4);
  EXPECT_EQ(inputs.size(), 5U * 4);
}

TEST(RandomCases, DependOnTheSeedAndTheIndex) {
  std::set<std::string> lines;
  std::set<Kind> kinds;
  for (int64_t i = 0; i < 200; ++i) {
    const Case c = random_case(i % 2, i / 2);
    EXPECT_EQ(c, random_case(i % 2, i / 2));
    lines.insert(to_line(c));
    kinds.insert(c.kind);
  }
  EXPECT_EQ(lines.size(), 200U);
  EXPECT_EQ(kinds.size(), 3U);
}

}  // namespace
}  // namespace gemm8::driver
