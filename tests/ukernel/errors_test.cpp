// Each bad argument is named, and no result is written.
#include <algorithm>

#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/status.hpp"
#include "tests/ukernel/blocked.hpp"

namespace gemm8::test {
namespace {

using example::Buffer;
using example::Kernel;
using example::Worker;

constexpr int64_t kM = 8, kN = 40, kK = 150, kRows = 4;
constexpr gemm8_block kBlock{0, kRows, 0, kN, 0, kK};

class BadArguments : public testing::Test {
 protected:
  BadArguments() {
    desc.m = kM;
    kernel.pack_b(kBlock, desc.b, packed_b.data());
    Worker(kernel, desc, workspace.data()).pack_a(kBlock, packed_a.data());
  }
  void TearDown() override { EXPECT_EQ(std::ranges::count(c, 7), kM * kN); }

  gemm8_status begin() {
    gemm8_ukernel_worker* worker = nullptr;
    const gemm8_status status = gemm8_ukernel_begin(kernel.get(), &desc, workspace.data(),
                                                    kernel.info().workspace_bytes, &worker);
    EXPECT_EQ(worker != nullptr, status == GEMM8_OK);
    gemm8_ukernel_end(worker);
    return status;
  }
  gemm8_status run(const gemm8_block& block, const void* from_a, const void* from_b) {
    return gemm8_ukernel_run(Worker(kernel, desc, workspace.data()).get(), &block, from_a, from_b,
                             nullptr);
  }
  gemm8_status run(const gemm8_block& block) {
    return run(block, packed_a.data(), packed_b.data());
  }
  gemm8_status pack_a(const gemm8_block& block, void* to) {
    return gemm8_ukernel_pack_a(Worker(kernel, desc, workspace.data()).get(), &block, to);
  }
  gemm8_status pack_b(const gemm8_block& block, const gemm8_matrix& piece) {
    return gemm8_ukernel_pack_b(kernel.get(), &block, &piece, packed_b.data());
  }
  static gemm8_status create(const gemm8_matmul_desc* largest,
                             const gemm8_context* context = nullptr) {
    gemm8_ukernel* created = nullptr;
    const gemm8_status status = gemm8_ukernel_create(largest, context, &created);
    gemm8_ukernel_destroy(created);
    return status;
  }
  gemm8_matmul_desc describe() {
    Matmul matmul(kRows, kN, kK, row_major(a.data()), row_major(b.data()), row_major(c.data()));
    matmul.a_zero_point = scalar(&zero_point);
    return matmul.c_desc();
  }

  std::vector<uint8_t> a = std::vector<uint8_t>(kM * kK, 1);
  std::vector<int8_t> b = std::vector<int8_t>(kK * kN, 1);
  std::vector<int32_t> c = std::vector<int32_t>(kM * kN, 7);
  int32_t zero_point = 0;
  gemm8_matmul_desc desc = describe();
  Kernel kernel{desc, Context()};
  Buffer packed_a{kernel.info().packed_a_bytes}, packed_b{kernel.info().packed_b_bytes};
  Buffer workspace{kernel.info().workspace_bytes};
};

TEST_F(BadArguments, ToCreate) {
  EXPECT_REFUSED(create(nullptr), "desc is NULL");
  EXPECT_REFUSED(gemm8_ukernel_create(&desc, nullptr, nullptr), "kernel is NULL");
  const gemm8_context demand = with_family(Context(), "dots");
  EXPECT_REFUSED(create(&desc, &demand), "dots, which has no microkernel", GEMM8_UNSUPPORTED);
  for (const auto& [size, words] :
       {std::pair{&desc.k, "k is 0"}, {&desc.n, "n is 0"}, {&desc.m, "m is 0"}}) {
    *size = 0;
    EXPECT_REFUSED(create(&desc), words);
  }
}

TEST_F(BadArguments, ToGetInfo) {
  gemm8_ukernel_info info{};
  EXPECT_REFUSED(gemm8_ukernel_get_info(nullptr, &info), "kernel is NULL");
  EXPECT_REFUSED(gemm8_ukernel_get_info(kernel.get(), nullptr), "info is NULL");
  EXPECT_REFUSED(gemm8_ukernel_get_info(kernel.get(), &info), "size");
}

TEST_F(BadArguments, ToBegin) {
  gemm8_ukernel_worker* worker = nullptr;
  const size_t bytes = kernel.info().workspace_bytes;
  void* const room = workspace.data();
  EXPECT_REFUSED(gemm8_ukernel_begin(nullptr, &desc, room, bytes, &worker), "kernel is NULL");
  EXPECT_REFUSED(gemm8_ukernel_begin(kernel.get(), nullptr, room, bytes, &worker), "desc is NULL");
  EXPECT_REFUSED(gemm8_ukernel_begin(kernel.get(), &desc, nullptr, bytes, &worker),
                 "workspace is NULL");
  EXPECT_REFUSED(gemm8_ukernel_begin(kernel.get(), &desc, room, bytes - 1, &worker),
                 "workspace_size is");
  EXPECT_REFUSED(gemm8_ukernel_begin(kernel.get(), &desc, room, bytes, nullptr), "worker is NULL");
  const auto expect_refused = [&](const char* words, auto&& change) {
    const gemm8_matmul_desc good = desc;
    change();
    EXPECT_REFUSED(begin(), words);
    desc = good;
  };
  expect_refused("n, for this kernel, is 41", [&] { ++desc.n; });
  expect_refused("k, for this kernel, is 151", [&] { ++desc.k; });
  expect_refused("k, for this kernel, is 0", [&] { desc.k = 0; });
  expect_refused("differs from the kernel's", [&] { desc.a.type = GEMM8_S8; });
  expect_refused("differs from the kernel's", [&] { desc.a_zero_point = {}; });
  expect_refused("col_stride other than 1", [&] { desc.c = col_major(c.data(), kM); });
  expect_refused("c overlaps a", [&] { desc.a.data = c.data(); });
  EXPECT_OK(begin());
}

TEST_F(BadArguments, WithoutAC) {
  desc.c.data = nullptr;
  EXPECT_REFUSED(run(kBlock), "sums is NULL, but c.data is NULL too");
  desc.epilogue.accumulate = 1;
  kernel = Kernel(desc, Context());
  workspace = Buffer(kernel.info().workspace_bytes);
  EXPECT_REFUSED(begin(), "reads the old c");
  desc.epilogue.accumulate = 0;
  desc.c.type = GEMM8_BF16;
  kernel = Kernel(desc, Context());
  EXPECT_REFUSED(begin(), "c.type is bf16");
}

TEST_F(BadArguments, ToPackA) {
  EXPECT_REFUSED(gemm8_ukernel_pack_a(nullptr, &kBlock, packed_a.data()), "worker is NULL");
  EXPECT_REFUSED(pack_a(kBlock, nullptr), "packed_a is NULL");
  EXPECT_REFUSED(pack_a(kBlock, static_cast<char*>(packed_a.data()) + 16), "not aligned to 64");
  EXPECT_REFUSED(pack_a({.row = -1, .rows = 1}, packed_a.data()), "block->row is -1");
  EXPECT_REFUSED(pack_a({.row = 6, .rows = 3}, packed_a.data()), "block->rows is 3");
  EXPECT_REFUSED(pack_a({.rows = 5}, packed_a.data()), "block->rows, for this kernel, is 5");
  EXPECT_REFUSED(pack_a({.rows = 1, .batch = 1}, packed_a.data()), "block->batch is 1");
  desc.a.data = nullptr;
  EXPECT_REFUSED(pack_a(kBlock, packed_a.data()), "a.data is NULL");
  EXPECT_REFUSED(run(kBlock, nullptr, packed_b.data()), "a.data is NULL");
}

TEST_F(BadArguments, ToPackB) {
  EXPECT_REFUSED(gemm8_ukernel_pack_b(kernel.get(), nullptr, &desc.b, packed_b.data()),
                 "block is NULL");
  EXPECT_REFUSED(gemm8_ukernel_pack_b(kernel.get(), &kBlock, nullptr, packed_b.data()),
                 "b is NULL");
  EXPECT_REFUSED(gemm8_ukernel_pack_b(kernel.get(), &kBlock, &desc.b, nullptr), "packed_b is NULL");
  EXPECT_REFUSED(pack_b(kBlock, {nullptr, GEMM8_S8}), "b.data is NULL");
  EXPECT_REFUSED(pack_b(kBlock, {b.data(), GEMM8_U8}), "b.type is u8");
  EXPECT_REFUSED(pack_b(kBlock, {b.data(), GEMM8_S8, kN - 1}), "b.row_stride is 39");
  EXPECT_REFUSED(pack_b({.column = kN, .columns = 1, .depth = 1}, desc.b), "block->columns is 1");
  EXPECT_REFUSED(pack_b({.columns = 1, .first_k = kK, .depth = 1}, desc.b), "block->depth is 1");
  EXPECT_REFUSED(pack_b({.columns = 1, .first_k = 1, .depth = INT64_MAX}, desc.b), "block->depth");
}

TEST_F(BadArguments, RowsOfBThatWereNeverPacked) {
  ASSERT_OK(pack_b({.column = 21, .columns = 1, .depth = 10}, desc.b));
  EXPECT_REFUSED(pack_b({.columns = kN, .first_k = 11, .depth = 1}, desc.b),
                 "column 21 of packed_b has 10 rows, but this block needs 11");
  EXPECT_REFUSED(run(kBlock), "column 21 of packed_b has 10 rows, but this block needs 150");
  const DirtyMemory dirty(kernel.info().packed_b_bytes);
  EXPECT_REFUSED(run(kBlock, packed_a.data(), dirty.data()), "packed_b was not packed");
  desc.k = 64;
  Kernel(desc, Context()).pack_b({.columns = kN, .depth = 64}, desc.b, packed_b.data());
  desc.k = kK;
  EXPECT_REFUSED(run(kBlock), "by a kernel for a B of s8 with k 150 and n 40");
}

TEST_F(BadArguments, ToRun) {
  EXPECT_REFUSED(run({0, kRows, 0, kN, 0, 64}, nullptr, packed_b.data()), "packed_a is NULL");
  EXPECT_REFUSED(run(kBlock, packed_a.data(), nullptr), "packed_b is NULL");
  EXPECT_REFUSED(run({0, kRows, 8, 16, 0, kK}), "block->column is 8; it must be a multiple of 16");
  EXPECT_REFUSED(run({0, kRows, 32, 16, 0, kK}), "block->columns is 16");
  EXPECT_REFUSED(run({0, kRows, 0, kN, 32, kK - 32}),
                 "block->first_k is 32; it must be a multiple of 64");
  EXPECT_REFUSED(run({0, kRows, 0, kN, 0, 100}), "ends before k, is 100");
  EXPECT_REFUSED(run({0, kRows, 0, kN, 0, 0}), "block->depth is 0");
  EXPECT_REFUSED(run({0, kRows, 0, kN, 0, 64}), "sums is NULL");
  EXPECT_REFUSED(run({0, kRows, 0, kN, 128, kK - 128}), "sums is NULL");
  EXPECT_OK(run({0, 0, 0, kN, 0, kK}));
  EXPECT_OK(run({0, kRows, 0, 0, 0, kK}));
  gemm8_ukernel_worker* ended = Worker(kernel, desc, workspace.data()).get();
  EXPECT_REFUSED(gemm8_ukernel_run(ended, &kBlock, packed_a.data(), packed_b.data(), nullptr),
                 "worker has ended");
  const Packed packed = Packed::pack(kK, kN, std::exchange(desc.b, {}));
  desc.packed_b = packed.get();
  EXPECT_REFUSED(run(kBlock), "a packed_b of its own");
}

TEST_F(BadArguments, APackedAOfAnotherKind) {
  EXPECT_REFUSED(run({0, 3, 0, kN, 0, kK}),
                 "packed_a holds 4 x 150 values, but this block needs 3 x 150");
  EXPECT_REFUSED(run(kBlock, packed_b.data(), packed_b.data()),
                 "not written by gemm8_ukernel_pack_a");
  const auto pack_for = [&](const gemm8_matmul_desc& other, gemm8_isa isa) {
    const Kernel packer(other, context_for(isa));
    packed_a = Buffer(packer.info().packed_a_bytes);
    Buffer room(packer.info().workspace_bytes);
    Worker(packer, other, room.data()).pack_a(kBlock, packed_a.data());
  };
  gemm8_matmul_desc other = desc;
  other.a.type = GEMM8_S8;
  pack_for(other, GEMM8_ISA_AUTO);
  EXPECT_REFUSED(run(kBlock), "another type or quantization of a");
  if (gemm8_get_isa() == GEMM8_ISA_PORTABLE) return;
  pack_for(desc, GEMM8_ISA_PORTABLE);
  EXPECT_REFUSED(run(kBlock), "packed_a is for the family portable");
}

TEST_F(BadArguments, SumsThatCouldLeave32Bits) {
  zero_point = 1 << 20;
  EXPECT_REFUSED(run(kBlock), "could leave 32 bits", GEMM8_UNSUPPORTED);
}

TEST_F(BadArguments, PackingBForGroupedWeights) {
  const std::vector<std::byte> tensor(18 * kN);
  const Packed packed = Packed::gguf(32, kN, "Q4_0", tensor.data(), tensor.size());
  kernel = Kernel(Matmul(1, {nullptr, GEMM8_F32}, packed, {nullptr, GEMM8_F32}), Context());
  EXPECT_EQ(kernel.info().packed_b_bytes, 0U);
  EXPECT_REFUSED(pack_b({.columns = 1, .depth = 1}, desc.b), "grouped weights", GEMM8_UNSUPPORTED);
}

}  // namespace
}  // namespace gemm8::test
