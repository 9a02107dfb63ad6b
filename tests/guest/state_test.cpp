// What a call may assume of its thread, what it must leave as it was, and how much it may keep.
#include <gtest/gtest.h>
#include <pthread.h>
#include <xmmintrin.h>

#include "tests/guest/calls.hpp"
#include "tests/guest/process.hpp"
#include "tests/guest/resident.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

// Calls function(argument) with clean upper halves and known values in the callee-saved registers.
// In the result, bit 0 says that one of those changed and bit 1 that an upper half is dirty.
extern "C" int call_and_inspect(void (*function)(void*), void* argument);
asm(R"(
  .pushsection .text
call_and_inspect:
  .irp saved, rbx, rbp, r12, r13, r14, r15
    push %\saved
    mov $0x5EED5EED5EED5EED, %\saved
  .endr
  push %rax
  vzeroupper
  xchg %rdi, %rsi
  call *%rsi
  pop %rax
  xor %eax, %eax
  mov $0x5EED5EED5EED5EED, %rdx
  .irp saved, r15, r14, r13, r12, rbp, rbx
    cmp %rdx, %\saved
    setne %cl
    or %cl, %al
    pop %\saved
  .endr
  .irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vorps %ymm\number, %ymm0, %ymm0
  .endr
  vextractf128 $1, %ymm0, %xmm0
  vptest %xmm0, %xmm0
  setne %cl
  add %cl, %cl
  or %cl, %al
  vzeroupper
  ret
  .popsection
)");

namespace gemm8::test {
namespace {

using Action = std::function<void()>;

int inspect(Action action) {
  return call_and_inspect([](void* run) { (*static_cast<Action*>(run))(); }, &action);
}

// Through every entry for packed weights that does arithmetic or uses vectors.
std::vector<float> pack_and_unpack(const std::vector<float>& weights) {
  const Packed packed =
      Packed::quantize(70, 90, row_major(weights.data()), asymmetric(GEMM8_PER_COLUMN));
  std::vector<float> result(weights.size());
  packed.unpack(row_major(result.data()));
  const gemm8_matrix input = row_major(weights.data());
  throw_on_error(gemm8_find_quantization(70, 90, &input, GEMM8_RANGE_SYMMETRIC, GEMM8_PER_ROW,
                                         result.data(), nullptr));
  return result;
}

class State : public IsaTest {
 protected:
  std::vector<float> weights = Random().reals(70 * 90, -1, 3);
};
GEMM8_FOR_EACH_ISA(State);

TEST_P(State, MxcsrNeitherMattersNorChanges) {
  // A hook's worker has a mode of its own, and must get it back too.
  context.num_threads = 3;
  context.parallel_for = [](void*, int32_t count, void (*task)(void*, int32_t), void* data) {
    const unsigned callers = _mm_getcsr();
    _mm_setcsr(0xFFC0);
    for (int32_t i = 0; i < count; ++i) task(data, i);
    EXPECT_EQ(_mm_getcsr(), 0xFFC0U);
    _mm_setcsr(callers);
  };
  const std::vector<Call> calls = assorted_calls(context);
  const std::vector<float> expected = pack_and_unpack(weights);
  // The default; with all flags raised; rounding down; rounding up and flushing; all traps on.
  for (const unsigned mode : {0x1F80, 0x1FBF, 0x3F80, 0xDFC0, 0x0000}) {
    const unsigned before = _mm_getcsr();
    _mm_setcsr(mode);
    const std::string fault = first_fault(calls, context);
    const std::vector<float> unpacked = pack_and_unpack(weights);
    const unsigned after = _mm_getcsr();
    _mm_setcsr(before);
    EXPECT_EQ(fault, "") << std::hex << mode;
    EXPECT_EQ(unpacked, expected) << std::hex << mode;
    EXPECT_EQ(after, mode);
  }
}

TEST_P(State, RegistersAreLeftClean) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the CPU has no upper halves";
  ASSERT_EQ(inspect([] { asm volatile("vpcmpeqd %%ymm9, %%ymm9, %%ymm9" ::: "xmm9"); }), 2);
  ASSERT_EQ(call_and_inspect([](void*) { asm volatile("inc %r13"); }, nullptr), 1);
  for (const Call& call : assorted_calls(context)) {
    Bytes output = call.blank_output();
    EXPECT_EQ(inspect([&] { call.run(output.data(), &context); }), 0) << call.name;
    EXPECT_TRUE(output == call.expected) << call.name;
  }
  Packed packed;
  const gemm8_matrix input = row_major(weights.data());
  float scale = 0;
  EXPECT_EQ(inspect([&] { packed = Packed::quantize(70, 90, input, symmetric(0)); }), 0);
  EXPECT_EQ(inspect([&] { gemm8_find_quantization(70, 90, &input, 1, 0, &scale, nullptr); }), 0);
  EXPECT_EQ(scale, packed.info().scales[0]);
}

TEST_P(State, EverythingRunsOnA64KibStack) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer makes frames larger";
  GEMM8_IN_NEW_PROCESS();
  context.num_threads = 0;
  Action everything = [&] {
    EXPECT_EQ(first_fault(assorted_calls(context), context), "");
    EXPECT_EQ(pack_and_unpack(weights).size(), weights.size());
    EXPECT_REFUSED(gemm8_matmul(nullptr, &context), "NULL");
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 64 << 10), 0);
  // Wide, so that no frame can step over it.
  ASSERT_EQ(pthread_attr_setguardsize(&attributes, 1 << 20), 0);
  pthread_t thread{};
  const auto start = [](void* action) -> void* {
    (*static_cast<Action*>(action))();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &everything), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// Runs step(0) to step(count - 1). Returns how far resident memory rose meanwhile, in MiB.
double growth_over(int count, const std::function<void(int)>& step) {
  const double before = resident_mib();
  double most = before;
  for (int i = 0; i < count; ++i) {
    step(i);
    if (i % 256 == 0 || i == count - 1) most = std::max(most, resident_mib());
  }
  std::printf("%d calls: %ld kernels generated, %.1f MiB more resident\n", count,
              host_info().generated_kernels, most - before);
  return is_sanitized() ? 0 : most - before;
}

TEST(Memory, AHundredThousandShapesShareAFewKernels) {
  GEMM8_IN_NEW_PROCESS();
  const std::vector<uint8_t> ones(10000 * 100, 1);
  std::vector<float> c(10000 * 100, 1);
  const auto multiply = [&](int m, int n, int k, float scale) {
    Matmul desc(m, n, k, row_major(ones.data()), row_major(ones.data()), row_major(c.data()));
    desc.a_scale = scalar(&scale);
    desc.post_ops = {clip(-scale, 1e9)};
    desc.run(context_for(GEMM8_ISA_AUTO));
    ASSERT_EQ(c[m * n - 1], static_cast<float>(k) * scale);
  };
  const int count = is_sanitized() || effort.emulated ? 5000 : 100000;
  const double growth = growth_over(count, [&](int i) {
    multiply(1 + i % 40, 1 + i / 40 % 100, 1 + i / 4000, static_cast<float>(i));
    if (i % 10 == 0) multiply(1 + i / 10, 3, 2, static_cast<float>(i));
  });
  EXPECT_LT(growth, 8);
  EXPECT_LT(host_info().generated_kernels, 200);
}

TEST(Memory, TenThousandChainsStayUnderTheCap) {
  GEMM8_IN_NEW_PROCESS();
  if (gemm8_get_isa() == GEMM8_ISA_PORTABLE) GTEST_SKIP() << "no code is generated here";
  const gemm8_context context = context_for(GEMM8_ISA_AUTO);
  const Call held = make_call(Kind::planned, 20, 40, 50, context);
  const int count = is_sanitized() || effort.emulated ? 300 : 10000;
  const double growth = growth_over(count, [&](int number) {
    const uint8_t two = 2;
    float results[2] = {};
    Matmul desc(1, 1, 1, row_major(&two), row_major(&two), row_major(results));
    for (int digit = 0; digit < 4; ++digit, number /= 10) {
      desc.post_ops.push_back(post_op(GEMM8_OP_TANH + number % 10, 0.5, 0.5));
    }
    desc.run(context);
    desc.c.data = results + 1;
    desc.run(context_for(GEMM8_ISA_PORTABLE));
    ASSERT_EQ(results[0], results[1]);
    ASSERT_LE(host_info().cached_bytes, 32 << 20);
  });
  EXPECT_LT(growth, 48);
  EXPECT_GE(host_info().generated_kernels, count);
  // The plan's kernels were the first to leave the cache.
  EXPECT_TRUE(count < 10000 || host_info().cached_kernels < count);
  EXPECT_EQ(held.fault(context), "");
}

}  // namespace
}  // namespace gemm8::test
