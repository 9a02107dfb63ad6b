// Running out of memory at each allocation in turn, and calls that must not allocate at all.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/guest/allocations.hpp"
#include "tests/guest/calls.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/scratch_directory.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

struct Trial {
  gemm8_status status;
  bool output_is_right;  // for that status: untouched, or as expected
  bool next_call_works;
  int64_t attempts;
  int64_t kept;  // blocks, after the next call and the end of the thread
};

// In a forked child, so that every trial starts with the same cold caches.
Trial try_failing(const Call& call, const gemm8_context& context, int64_t failing) {
  static auto& trial = *static_cast<Trial*>(
      mmap(nullptr, sizeof(Trial), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const Bytes blank = call.blank_output();
  Bytes output = blank;
  const pid_t child = fork();
  if (child == 0) {
    std::thread([&] {
      allocations = {.is_watching = true, .failing = failing};
      trial.status = call.run(output.data(), &context);
      trial.attempts = allocations.attempts;
      allocations.failing = -1;
      trial.output_is_right = output == (trial.status == GEMM8_OK ? call.expected : blank);
      trial.next_call_works = call.fault(context).empty();
    }).join();
    trial.kept = allocations.live;
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0) << call.name << " crashed when allocation " << failing << " failed";
  return trial;
}

void expect_to_survive_each_failure(const Call& call, const gemm8_context& context) {
  const Trial control = try_failing(call, context, -1);
  ASSERT_TRUE(control.status == GEMM8_OK && control.output_is_right) << call.name;
  int refusals = 0;
  for (int64_t failing = 0; failing < control.attempts; ++failing) {
    SCOPED_TRACE(call.name + ", allocation " + std::to_string(failing));
    const Trial trial = try_failing(call, context, failing);
    refusals += trial.status == GEMM8_OUT_OF_MEMORY ? 1 : 0;
    ASSERT_TRUE(trial.status == GEMM8_OUT_OF_MEMORY || trial.status == GEMM8_OK) << trial.status;
    ASSERT_TRUE(trial.output_is_right && trial.next_call_works);
    ASSERT_LE(trial.kept, control.kept);
  }
  EXPECT_GT(refusals, 0) << call.name;
  std::printf("%s: %ld allocations\n", call.name.c_str(), control.attempts);
}

void run_in_turn(void* /*user_data*/, int32_t count, void (*task)(void*, int32_t), void* data) {
  for (int32_t i = 0; i < count; ++i) task(data, i);
}

gemm8_context with_three_tasks(gemm8_context context) {
  context.num_threads = 3;
  context.parallel_for = run_in_turn;
  return context;
}

TEST(OutOfMemory, AtEachAllocationOfACall) {
  const gemm8_context context = with_three_tasks(Context());
  for (int index = 0; index < kKindCount; ++index) {
    const auto kind = static_cast<Kind>(index);
    if (kind == Kind::planned) continue;
    expect_to_survive_each_failure(make_call(kind, 33, 70, 70, context), context);
  }
}

TEST(OutOfMemory, AtEachAllocationOfAPlan) {
  const std::vector<uint8_t> twos(20 * 20, 2);
  const Matmul desc(0, 20, 20, {nullptr, GEMM8_U8}, row_major(twos.data()), {nullptr, GEMM8_U8});
  const auto run = [&](void* c, const gemm8_context* context) {
    gemm8_plan* plan = nullptr;
    gemm8_status status = gemm8_plan_create(&desc, context, &plan);
    if (status == GEMM8_OK) status = gemm8_plan_run(plan, 20, twos.data(), c, context);
    gemm8_plan_destroy(plan);
    return status;
  };
  expect_to_survive_each_failure(
      {.name = "plan", .output_bytes = 400, .run = run, .expected = Bytes(400, 80)},
      context_for(GEMM8_ISA_AUTO));
}

TEST(OutOfMemory, AtEachAllocationOfGroups) {
  const std::vector<uint8_t> twos(400, 2);
  const void* const a[] = {twos.data(), twos.data()};
  const Matmul tall(20, 5, 20, {nullptr, GEMM8_U8}, row_major(twos.data()), {nullptr, GEMM8_U8});
  const Matmul flat(1, 20, 20, {nullptr, GEMM8_S8}, row_major(twos.data()), {nullptr, GEMM8_S8});
  const auto run = [&](void* output, const gemm8_context* context) {
    auto* bytes = static_cast<uint8_t*>(output);
    void* const c[] = {bytes, bytes + 100, bytes + 200};
    const gemm8_group groups[] = {{.desc = &tall, .count = 2, .a = a, .c = c},
                                  {.desc = &flat, .count = 1, .a = a, .c = c + 2}};
    return gemm8_matmul_groups(groups, 2, context);
  };
  expect_to_survive_each_failure(
      {.name = "groups", .output_bytes = 220, .run = run, .expected = Bytes(220, 80)},
      context_for(GEMM8_ISA_AUTO));
}

TEST(OutOfMemory, AtEachAllocationOfHundredsOfGroups) {
  constexpr int kCount = 300;
  const std::vector<uint8_t> twos(20, 2);
  const void* const a = twos.data();
  const Matmul first(1, 1, 20, {nullptr, GEMM8_U8}, row_major(twos.data()), {nullptr, GEMM8_U8});
  const Matmul other(1, 1, 20, {nullptr, GEMM8_S8}, row_major(twos.data()), {nullptr, GEMM8_S8});
  const auto run = [&](void* output, const gemm8_context* context) {
    void* c[kCount];
    gemm8_group groups[kCount];
    for (int i = 0; i < kCount; ++i) {
      c[i] = static_cast<uint8_t*>(output) + i;
      groups[i] = {.desc = i == 0 ? &first : &other, .count = 1, .a = &a, .c = &c[i]};
    }
    return gemm8_matmul_groups(groups, kCount, context);
  };
  expect_to_survive_each_failure(
      {.name = "many groups", .output_bytes = kCount, .run = run, .expected = Bytes(kCount, 80)},
      context_for(GEMM8_ISA_AUTO));
}

TEST(OutOfMemory, AtEachAllocationOfPackedWeights) {
  const ScratchDirectory directory;
  const std::string path = directory / "weights";
  const std::vector<float> weights = Random().reals(30 * 20, -1, 1);
  const gemm8_pack_desc desc{
      sizeof desc, 30, 20, 1, row_major(weights.data()), symmetric(GEMM8_PER_COLUMN)};
  const int32_t columns[] = {19, 2};
  const auto run = [&](void* result, const gemm8_context* /*context*/) {
    gemm8_packed* made[4] = {};
    std::byte image[2048];
    const gemm8_output output{result, GEMM8_S8};
    gemm8_status status = gemm8_pack(&desc, &made[0]);
    if (status == GEMM8_OK) status = gemm8_packed_select(made[0], columns, 2, &made[1]);
    if (status == GEMM8_OK) status = gemm8_packed_save(made[1], path.c_str());
    if (status == GEMM8_OK) status = gemm8_packed_load(path.c_str(), &made[2]);
    if (status == GEMM8_OK) status = gemm8_packed_serialize(made[2], image, sizeof image);
    if (status == GEMM8_OK) status = gemm8_packed_deserialize(image, sizeof image, 0, &made[3]);
    if (status == GEMM8_OK) status = gemm8_unpack(made[3], &output);
    for (gemm8_packed* packed : made) gemm8_packed_destroy(packed);
    return status;
  };
  Call call{.name = "weights", .output_bytes = 60, .run = run, .expected = Bytes(60)};
  const Packed chosen = Packed(desc).select(columns, 2);
  chosen.unpack({call.expected.data(), GEMM8_S8});
  chosen.save(path);
  expect_to_survive_each_failure(call, Context());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 1);
}

class CallersWorkspace : public IsaTest {
 protected:
  // With a dirty workspace of just the size asked for, on a thread that has none of its own.
  int64_t allocations_of(const Call& call) {
    gemm8_context supplied = context;
    EXPECT_OK(call.workspace_size(&context, &supplied.workspace_size));
    const GuardedMemory memory(supplied.workspace_size + 1);
    supplied.workspace = memory.place(supplied.workspace_size);
    std::fill_n(static_cast<uint8_t*>(supplied.workspace), supplied.workspace_size, 0x55);
    Bytes output = call.blank_output();
    gemm8_status status = GEMM8_OK;
    std::thread([&] {
      allocations = {.is_watching = true};
      status = call.run(output.data(), &supplied);
      allocations.is_watching = false;
    }).join();
    EXPECT_TRUE(status == GEMM8_OK && output == call.expected) << call.name << ": " << status;
    return allocations.attempts;
  }
};
GEMM8_FOR_EACH_ISA(CallersWorkspace);

TEST_P(CallersWorkspace, LetsAPlanRunAnyRowsWithoutAllocating) {
  context = with_three_tasks(context);
  for (const int m : {1, 2, 3, 5, 7, 11, 16, 17, 33, 131}) {
    EXPECT_EQ(allocations_of(make_call(Kind::planned, m, 211, 333, context)), 0) << m;
  }
}

TEST_P(CallersWorkspace, IsEnoughForEveryKindOfCall) {
  context = with_three_tasks(context);
  for (const Call& call : assorted_calls(context)) allocations_of(call);
}

}  // namespace
}  // namespace gemm8::test
