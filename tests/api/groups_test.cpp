// Pointer groups in numbers: more than one run holds at once, and results that share a matrix.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

// Group i multiplies ones, to a depth of its own, into its own columns of one matrix.
struct ManyGroups {
  static constexpr int kCount = 700, kRows = 3, kColumns = 5, kWidth = kCount * kColumns;

  ManyGroups() {
    descs.reserve(kCount);
    for (int i = 0; i < kCount; ++i) {
      outputs[i] = &c[i * kColumns];
      Matmul& desc = descs.emplace_back(kRows, kColumns, depth(i), row_major(ones.data()),
                                        row_major(ones.data()), row_major(c.data(), kWidth));
      if (i % 3 == 0) desc.epilogue.offset = scalar(&kOffset);
      groups.push_back({.desc = &desc, .count = 1, .a = &a, .c = &outputs[i]});
    }
  }

  // The deepest, which needs the most workspace, is neither first nor last.
  static int depth(int group) { return group == kCount / 2 ? 4000 : 1 + group % 41; }

  std::vector<int32_t> expected() const {
    std::vector<int32_t> values(c.size());
    for (int i = 0; i < std::ssize(values); ++i) {
      const int group = i % kWidth / kColumns;
      values[i] = depth(group) + (group % 3 == 0 ? kOffset : 0);
    }
    return values;
  }

  gemm8_status run(const gemm8_context* context) const {
    return gemm8_matmul_groups(groups.data(), kCount, context);
  }
  bool is_untouched() const { return std::ranges::count(c, -1) == std::ssize(c); }

  static constexpr int32_t kOffset = 100'000;
  const std::vector<uint8_t> ones = std::vector<uint8_t>(4000 * kColumns, 1);
  const void* a = ones.data();
  std::vector<int32_t> c = std::vector<int32_t>(kRows * kWidth, -1);
  std::vector<void*> outputs = std::vector<void*>(kCount);
  std::vector<Matmul> descs;
  std::vector<gemm8_group> groups;
};

TEST(Groups, HundredsRunInTheWorkspaceThatWasAskedFor) {
  for (const int threads : {1, 3}) {
    ManyGroups many;
    Context context;
    context.num_threads = threads;
    size_t bytes = 0;
    ASSERT_OK(
        gemm8_matmul_groups_workspace_size(many.groups.data(), many.kCount, &context, &bytes));
    std::vector<std::byte> workspace(bytes);
    context.workspace = workspace.data();
    context.workspace_size = bytes - 1;
    EXPECT_REFUSED(many.run(&context), "workspace_size");
    EXPECT_TRUE(many.is_untouched());
    context.workspace_size = bytes;
    ASSERT_OK(many.run(&context));
    EXPECT_EQ(many.c, many.expected());
    EXPECT_EQ(last_call().workspace_bytes, bytes);
  }
}

TEST(Groups, AFaultInAnyOfHundredsLeavesAllUnwritten) {
  for (const int group : {0, 300, ManyGroups::kCount - 1}) {
    ManyGroups many;
    many.descs[group].n = -1;
    EXPECT_REFUSED(many.run(nullptr), "n is -1");
    many.descs[group].n = many.kColumns;
    many.outputs[group] = &many.c[150 * many.kColumns + 1];
    EXPECT_REFUSED(many.run(nullptr), "another's c");
    EXPECT_TRUE(many.is_untouched());
  }
}

// A block of a matrix that is kStride wide. It may run over the edge, into the next row.
struct Block {
  static constexpr int kStride = 24;
  int start, rows, columns;

  bool meets(const Block& other) const {
    for (int i = 0; i < rows * columns; ++i) {
      const int offset = start + i / columns * kStride + i % columns - other.start;
      if (offset >= 0 && offset / kStride < other.rows && offset % kStride < other.columns) {
        return true;
      }
    }
    return false;
  }
};

// Each member writes one random block, and adds another as its bias.
TEST(Groups, BlocksOfOneMatrixAreRefusedJustIfTheyShareAnElement) {
  constexpr int kMembers = 5;
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const std::vector<int8_t> ones(16, 1);
  const void* const a = ones.data();
  std::vector<float> matrix(20 * Block::kStride);
  int accepted = 0;
  for (int round = 0; round < 4000; ++round) {
    std::vector<Block> blocks;  // each member's C, then its bias
    std::vector<Matmul> descs;
    descs.reserve(kMembers);
    void* outputs[kMembers];
    gemm8_group groups[kMembers];
    for (int i = 0; i < kMembers; ++i) {
      const int rows = 1 + below(5), columns = 1 + below(i == 0 ? 12 : 3);
      const Block c{below(14 * Block::kStride), rows, columns};
      const Block bias{(c.start + 1 + below(13 * Block::kStride)) % (14 * Block::kStride), rows,
                       columns};
      blocks.insert(blocks.end(), {c, bias});
      descs.emplace_back(rows, columns, 1, row_major(ones.data()), row_major(ones.data()),
                         row_major(&matrix[c.start], Block::kStride));
      descs[i].epilogue.bias = row_major(&matrix[bias.start], Block::kStride);
      outputs[i] = &matrix[c.start];
      groups[i] = {.desc = &descs[i], .count = 1, .a = &a, .c = &outputs[i]};
    }
    bool overlaps = false;
    for (size_t c = 0; c < blocks.size(); c += 2) {
      for (size_t i = 0; i < blocks.size(); ++i) overlaps |= i != c && blocks[c].meets(blocks[i]);
    }
    const bool is_accepted = gemm8_matmul_groups(groups, kMembers, nullptr) == GEMM8_OK;
    ASSERT_EQ(is_accepted, !overlaps) << "round " << round << ": " << gemm8_last_error();
    accepted += is_accepted ? 1 : 0;
  }
  EXPECT_GT(accepted, 200);
  EXPECT_LT(accepted, 3800);
}

}  // namespace
}  // namespace gemm8::test
