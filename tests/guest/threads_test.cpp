// Many callers, other people's thread pools, fork, and threads that come and go.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/wait.h>

#include <atomic>
#include <latch>
#include <thread>

#include "tests/guest/calls.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch_directory.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

using Task = void (*)(void*, int32_t);

class Threads : public IsaTest {
 protected:
  // Runs with `hook`, which gets the address of a counter of its tasks.
  void expect_right_with(gemm8_parallel_for hook,
                         const std::function<void(std::function<void()>)>& within) {
    std::atomic<int> tasks = 0;
    context.num_threads = 5;
    context.parallel_for = hook;
    context.user_data = &tasks;
    const std::vector<Call> calls = assorted_calls(context);
    within([&] { EXPECT_EQ(first_fault(calls, context), ""); });
    EXPECT_TRUE(tasks > 0 || effort.is_least());
  }
};
GEMM8_FOR_EACH_ISA(Threads);

TEST_P(Threads, CallersShareWeightsPlansAndAColdCache) {
  GEMM8_IN_NEW_PROCESS();
  constexpr int kCallers = 8;
  const std::vector<Call> calls = assorted_calls(context);
  std::latch start(kCallers);
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      start.arrive_and_wait();
      EXPECT_EQ(first_fault(calls, context), "");
    });
  }
}

TEST_P(Threads, AHookMayRunEachTaskOnAThreadOfItsOwn) {
  const auto hook = [](void* tasks, int32_t count, Task task, void* data) {
    *static_cast<std::atomic<int>*>(tasks) += count;
    std::vector<std::jthread> threads(count);
    for (int32_t i = 0; i < count; ++i) threads[i] = std::jthread(task, data, i);
  };
  expect_right_with(hook, [](const auto& run) { run(); });
}

TEST_P(Threads, AHookMayRunTasksBackwardsWithOtherCallsBetween) {
  const auto hook = [](void* tasks, int32_t count, Task task, void* data) {
    *static_cast<std::atomic<int>*>(tasks) += count;
    const gemm8_context serial = context_for(isa());
    const Call other = make_call(Kind::column_major, 20, 40, 50, serial);
    while (count-- > 0) {
      task(data, count);
      EXPECT_EQ(other.fault(serial), "");
    }
  };
  expect_right_with(hook, [](const auto& run) { run(); });
}

TEST_P(Threads, OneTbbServesAsTheHookEvenInsideItsOwnTasks) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) GTEST_SKIP() << "oneTBB is not instrumented";
  const auto hook = [](void* tasks, int32_t count, Task task, void* data) {
    *static_cast<std::atomic<int>*>(tasks) += count;
    tbb::parallel_for(0, count, [=](int32_t i) { task(data, i); });
  };
  expect_right_with(hook, [](const auto& run) { tbb::parallel_for(0, 4, [&](int) { run(); }); });
}

// The library catches all exceptions, and glibc aborts if a cancellation is caught.
TEST(Cancellation, WaitsUntilTheCallsHaveReturned) {
  GEMM8_IN_NEW_PROCESS("GEMM8_VERBOSE=1", "GEMM8_PERF_MAP=1");
  const ScratchDirectory directory;
  ASSERT_NE(std::freopen((directory / "log").c_str(), "w", stderr), nullptr);
  std::string fault = "cancelled early";
  std::thread([&] {
    pthread_cancel(pthread_self());
    Context context;
    context.num_threads = gemm8_get_num_threads() + 1;
    context.parallel_for = [](void*, int32_t count, Task task, void* data) {
      pthread_testcancel();  // as a pool's wait for its workers would
      while (count-- > 0) task(data, count);
    };
    const int8_t weight = 1;
    Packed::pack(1, 1, row_major(&weight)).save(directory / "weights");
    Packed::load(directory / "weights");
    fault = make_call(Kind::fused, 131, 211, 333, context).fault(context);
    pthread_testcancel();
    fault = "the cancellation was lost";
  }).join();
  std::filesystem::remove("/tmp/perf-" + std::to_string(getpid()) + ".map");
  EXPECT_EQ(fault, "");
}

TEST(Fork, TheChildGetsTheSameBytesWhileAnotherThreadGenerates) {
  const gemm8_context context = context_for(GEMM8_ISA_AUTO, 3);
  const Call warm = make_call(Kind::fused, 131, 211, 333, context);
  const Call cold = make_call(Kind::column_major, 131, 211, 333, context);
  ASSERT_EQ(warm.fault(context), "");
  ASSERT_TRUE(last_call().threads > 1 || host_info().has_openmp == 0);

  // A sanitizer's own allocator may be left locked by a fork.
  std::jthread generator([](const std::stop_token& stop) {
    for (int number = 0; !is_sanitized() && !stop.stop_requested(); ++number) {
      float value = 1;
      Elementwise pass(1, 1, row_major(&value), row_major(&value));
      for (int rest = number; rest > 0; rest /= 8) pass.post_ops.push_back(post_op(5 + rest % 8));
      pass.run();
    }
  });
  for (int round = 0; round < effort.pick(3, 40, 400); ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(600);
      _exit(first_fault({warm, cold}, context).empty() && last_call().threads == 1 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << "round " << round;
  }
}

// The bytes that `cycle` leaves allocated each time, once it has run before.
double leak_of(const std::function<void()>& cycle) {
  constexpr int kCycles = 50;
  const auto in_use = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  for (int i = 0; i < 5; ++i) cycle();
  const double before = in_use();
  for (int i = 0; i < kCycles; ++i) cycle();
  return (in_use() - before) / kCycles;
}

// Less than the smallest block that malloc gives. Under AddressSanitizer, its leak check decides.
constexpr double kNoLeak = 16;

TEST(Leaks, ThreadsThatExitLeaveNothing) {
  GEMM8_IN_NEW_PROCESS();
  const gemm8_context context = context_for(GEMM8_ISA_AUTO);
  std::vector<Call> calls(kKindCount);
  for (int kind = 0; kind < kKindCount; ++kind) {
    calls[kind] = make_call(static_cast<Kind>(kind), 20, 40, 50, context);
  }
  // Made before the thread's first call, and so destroyed after whatever that call set up.
  struct LastWords {
    std::function<void()> say;
    ~LastWords() { say(); }
  };
  const auto run = [&] { EXPECT_EQ(first_fault(calls, context), ""); };
  const auto work = [&] {
    thread_local const LastWords last_words{run};
    run();
    EXPECT_NE(gemm8_matmul(nullptr, nullptr), GEMM8_OK);
  };
  EXPECT_LT(leak_of([&] { std::thread(work).join(); }), kNoLeak);
}

TEST(Leaks, DlopenCyclesLeaveNothing) {
  GEMM8_IN_NEW_PROCESS();
  const std::vector<uint8_t> ones(200 * 200, 1);
  const auto cycle = [&] {
    void* library = dlopen(binary_path("libgemm8.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library, nullptr) << dlerror();
    const auto matmul = reinterpret_cast<decltype(&gemm8_matmul)>(dlsym(library, "gemm8_matmul"));
    std::vector<int32_t> c(ones.size());
    const Matmul desc(200, 200, 200, row_major(ones.data()), row_major(ones.data()),
                      row_major(c.data()));
    const gemm8_context context = context_for(GEMM8_ISA_AUTO, 2);
    EXPECT_EQ(matmul(&desc, &context), GEMM8_OK);
    EXPECT_EQ(c, std::vector<int32_t>(c.size(), 200));
    EXPECT_EQ(dlclose(library), 0);
  };
  EXPECT_LT(leak_of(cycle), kNoLeak);
}

}  // namespace
}  // namespace gemm8::test
