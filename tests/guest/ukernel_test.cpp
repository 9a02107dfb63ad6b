// Once a microkernel exists, its calls allocate nothing, take no lock and start no thread.
#include <pthread.h>

#include <thread>
#include <utility>

#include "examples/ukernel/handles.hpp"
#include "tests/guest/allocations.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

thread_local int64_t locks = 0;

}  // namespace

extern "C" {
decltype(pthread_mutex_lock) __real_pthread_mutex_lock;
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++locks;
  return __real_pthread_mutex_lock(mutex);
}
}

namespace {

constexpr int64_t kM = 70, kN = 200, kK = 256;

class Microkernel : public IsaTest {
 protected:
  // On a new thread, which has nothing left from earlier calls.
  void expect_no_needs(const Matmul& matmul) {
    context.num_threads = 4;
    const gemm8_matmul_desc desc = matmul.c_desc();
    allocations = {.is_watching = true};
    locks = 0;
    const example::Kernel kernel(desc, context);
    allocations.is_watching = false;
    ASSERT_GT(allocations.attempts, 0);
    ASSERT_TRUE(locks > 0 || isa() == GEMM8_ISA_PORTABLE);

    const gemm8_ukernel_info& info = kernel.info();
    example::Buffer a(info.packed_a_bytes), b(info.packed_b_bytes), workspace(info.workspace_bytes);
    void* const packed_b = desc.packed_b == nullptr ? b.data() : nullptr;
    std::vector<int32_t> sums(kM * (kN + 16));
    std::thread([&] {
      const int64_t threads = thread_count();
      allocations = {.is_watching = true};
      if (packed_b != nullptr) kernel.pack_b({.columns = kN, .depth = kK}, desc.b, packed_b);
      {
        const example::Worker worker(kernel, desc, workspace.data());
        for (const int64_t rows : {int64_t{1}, int64_t{7}, kM}) {
          worker.pack_a({.rows = rows}, a.data());
          worker.run({0, rows, 0, kN, 0, 64}, a.data(), packed_b, sums.data());
          worker.run({0, rows, 0, kN, 64, kK - 64}, a.data(), packed_b, sums.data());
          worker.run({0, rows, 0, kN, 0, kK}, nullptr, packed_b, nullptr);
        }
      }
      allocations.is_watching = false;
      EXPECT_EQ(allocations.attempts, 0);
      EXPECT_EQ(locks, 0);
      EXPECT_LE(thread_count(), threads);
    }).join();
    const std::vector<float> blocked = std::exchange(c, std::vector<float>(c.size()));
    Matmul whole = matmul;
    whole.c.data = c.data();
    whole.run(context_for(isa()));
    EXPECT_EQ(blocked, c);
  }

  Random random;
  std::vector<float> floats = random.reals(kK * kN, -1, 1), c = std::vector<float>(kM * kN);
};
GEMM8_FOR_EACH_ISA(Microkernel);

TEST_P(Microkernel, NeedsNothingForItsOwnB) {
  const auto b = random.bytes<uint8_t>(kK * kN);
  Matmul matmul(kM, kN, kK, col_major(floats.data(), kM), row_major(b.data()),
                col_major(c.data(), kM));
  matmul.a_quantization = asymmetric(GEMM8_SCALAR);
  matmul.b_zero_point = per_column(b.data());
  matmul.post_ops = {gelu_erf()};
  expect_no_needs(matmul);
}

TEST_P(Microkernel, NeedsNothingForGroupedWeights) {
  const Packed packed({.size = sizeof(gemm8_pack_desc),
                       .k = kK,
                       .n = kN,
                       .b = row_major(floats.data()),
                       .quantization = {GEMM8_RANGE_SYMMETRIC},
                       .k_group = 32,
                       .bits = 4});
  expect_no_needs(Matmul(kM, row_major(floats.data()), packed, row_major(c.data())));
}

}  // namespace
}  // namespace gemm8::test
