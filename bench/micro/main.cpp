// Microbenchmarks, on one thread. Most time a subject in alternation with a baseline, and the
// counter `time_ratio` is the median ratio of their times, turn by turn.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "bench/micro/dot_steps.hpp"
#include "bench/micro/prepared.hpp"
#include "bench/micro/stopwatch.hpp"
#include "gemm8/gemm8.hpp"

namespace gemm8::bench {
namespace {

using benchmark::State;
using Run = std::function<void()>;

constexpr double kTurnSeconds = 2e-3;
constexpr int kTurns = 25;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Timing {
  double seconds;  // the subject's, and the benchmark's own time
  double ratio;    // to the baseline's
};

Timing alternate(State& state, const Run& subject, const Run& baseline = {}) {
  Stopwatch first(subject);
  Stopwatch second(baseline);
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    for (int turn = 0; turn < kTurns; ++turn) {
      first.take_turn(kTurnSeconds);
      if (baseline) second.take_turn(kTurnSeconds);
      ratios.push_back(baseline ? first.turns().back() / second.turns().back() : 1);
    }
    state.SetIterationTime(median(first.turns()));
  }
  return {median(first.turns()), median(ratios)};
}

void compare(State& state, const Run& subject, const char* baseline_name, const Run& baseline) {
  state.counters["time_ratio"] = alternate(state, subject, baseline).ratio;
  state.SetLabel(baseline_name);
}

Run copy_of(const Buffer& from, const Buffer& to) {
  return [&] {
    std::memcpy(to.data(), from.data(), from.size());
    benchmark::ClobberMemory();
  };
}

void dot_step(State& state, const DotStep& step) {
  if (const char* obstacle = gemm8_isa_obstacle(step.isa)) return state.SkipWithError(obstacle);
  const DotLoop loop = step.generate();
  state.counters["GOPS"] = loop.operations / alternate(state, loop.run).seconds / 1e9;
}

void product(State& state) {
  const DotStep* step = limit_of(gemm8_get_isa());
  if (step == nullptr) return state.SkipWithError("the portable kernel has no dot step");
  const Workload layer({.m = 577, .n = 2064, .k = 2064});
  const DotLoop loop = step->generate();
  const auto [seconds, ratio] = alternate(state, prepare(layer.desc(), 1), loop.run);
  state.counters["GOPS"] = layer.operations() / seconds / 1e9;
  state.counters["share"] = layer.operations() / loop.operations / ratio;
  state.SetLabel(std::string("the ") + step->name + " step from L1");
}

// K is short, so that the epilogue is much of the time.
void epilogue(State& state, Fusion fusion) {
  const Workload fused({.m = 128, .n = 256, .k = 64, .fusion = fusion});
  const Workload bare({.m = 128, .n = 256, .k = 64, .c_type = GEMM8_S32, .fusion = Fusion::kNone});
  compare(state, prepare(fused.desc(), 1), "the bare product", prepare(bare.desc(), 1));
}

void elementwise(State& state, Fusion fusion) {
  const Workload pass(
      {.kind = Kind::kElementwise, .m = 577, .n = 2118, .a_type = GEMM8_F32, .fusion = fusion});
  compare(state, prepare(pass.desc(), 1), "memcpy", copy_of(pass.input(), pass.output()));
}

void pack(State& state, gemm8_type type, gemm8_layout layout) {
  constexpr int64_t kSide = 2064;
  const Buffer weights = random_values(kSide * kSide, type, Fill::bell, 1);
  const Buffer copy(weights.size());
  Sized<gemm8_pack_desc> desc;
  desc.k = desc.n = kSide;
  desc.b = {weights.data(), type, kSide, 1};
  if (layout == GEMM8_COL_MAJOR) std::swap(desc.b.row_stride, desc.b.col_stride);
  if (type == GEMM8_F32) desc.quantization = symmetric(GEMM8_PER_COLUMN);
  size_t bytes = 0;
  throw_on_error(gemm8_pack_size(&desc, &bytes));
  const Buffer image(bytes);
  const auto pack_once = [&] {
    throw_on_error(gemm8_pack_into(&desc, image.data(), bytes, nullptr));
  };
  compare(state, pack_once, "memcpy", copy_of(weights, copy));
}

// The time should follow the columns chosen, not the columns there are.
void select_columns(State& state) {
  constexpr int64_t kChosen = 176;
  const auto shortlist_of = [](int64_t vocabulary) -> Run {
    const Workload layer({.m = 1, .n = vocabulary, .k = 256, .fill = Fill::bell});
    const gemm8_matmul_desc& desc = layer.matmul();
    const auto packed = std::make_shared<Packed>(
        Packed::pack(desc.k, desc.n, desc.b, desc.b_scale, {}, desc.epilogue.bias));
    std::array<int32_t, kChosen> columns{};
    for (int64_t i = 0; i < kChosen; ++i) columns[i] = i * vocabulary / kChosen;
    return [packed, columns] { packed->select(columns.data(), kChosen); };
  };
  compare(state, shortlist_of(32000), "176 of 3200", shortlist_of(3200));
}

// The least work that reaches a kernel, so the time is nearly all overhead.
const Work kTiny = {.m = 1, .n = 16, .k = 4, .c_type = GEMM8_S32, .fusion = Fusion::kNone};

void prepared_call(State& state) {
  const Workload tiny(kTiny);
  alternate(state, prepare(tiny.desc(), 1));
}

void descriptor_call(State& state) {
  const Workload tiny(kTiny);
  alternate(state, [&] { throw_on_error(gemm8_matmul(&tiny.matmul(), nullptr)); });
}

void one_line_call(State& state) {
  const Workload tiny(kTiny);
  alternate(state, [&] {
    gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, kTiny.m, kTiny.n, kTiny.k,
         tiny.input().as<uint8_t>().data(), kTiny.k, 0, tiny.weights().as<int8_t>().data(), kTiny.n,
         0, tiny.output().as<int32_t>().data(), kTiny.n);
  });
}

int64_t generated_kernels() {
  Sized<gemm8_host_info> info;
  throw_on_error(gemm8_get_host_info(&info));
  return info.generated_kernels;
}

// Each plan has a chain of post-ops that the cache has not seen. The time is the mean per kernel.
void new_kernel(State& state) {
  static constexpr std::array kCheap = {GEMM8_OP_RELU, GEMM8_OP_ABS, GEMM8_OP_SQUARE,
                                        GEMM8_OP_ROUND};
  static size_t chains = 0;
  const Workload layer({.m = 64, .n = 256, .k = 256});
  const Packed weights = Packed::pack(256, 256, layer.matmul().b);
  Matmul matmul(64, layer.matmul().a, weights, layer.matmul().c);
  matmul.b_scale = layer.matmul().b_scale;
  matmul.epilogue = layer.matmul().epilogue;
  Stopwatch watch([&] {
    matmul.post_ops = {gelu_tanh(), clip(0, 1)};
    for (size_t digits = ++chains; digits != 0; digits /= kCheap.size()) {
      matmul.post_ops.push_back(post_op(kCheap[digits % kCheap.size()]));
    }
    const Plan plan(matmul);
  });
  const int64_t before = generated_kernels();
  while (state.KeepRunning()) {
    for (int turn = 0; turn < kTurns; ++turn) watch.sample();
    const auto kernels = static_cast<double>(generated_kernels() - before);
    if (kernels == 0) return state.SkipWithError("no code is generated on this ISA");
    state.SetIterationTime(watch.spent() / kernels);
    state.counters["kernels_per_plan"] = kernels / kTurns;
  }
}

void batch(State& state) {
  static constexpr int64_t kCount = 1000;
  static constexpr int64_t kSide = 32;
  static constexpr int64_t kDepth = 64;
  static constexpr int64_t kInputStep = kSide * kDepth;
  static constexpr int64_t kOutputStep = kSide * kSide;
  const Buffer a = random_values(kCount * kInputStep, GEMM8_U8, Fill::full, 1);
  const Buffer b = random_values(kCount * kInputStep, GEMM8_S8, Fill::full, 2);
  const Buffer c(kCount * kOutputStep * sizeof(int32_t));
  Matmul one(kSide, kSide, kDepth, row_major(a.as<uint8_t>().data()),
             row_major(b.as<int8_t>().data()), row_major(c.as<int32_t>().data()));
  const Plan plan(one);
  Matmul all = one;
  all.batch_rank = 1;
  all.batch_dims = &kCount;
  all.a.batch_strides = all.b.batch_strides = &kInputStep;
  all.c.batch_strides = &kOutputStep;
  const auto loop = [&] {
    for (int64_t i = 0; i < kCount; ++i) {
      one.a.data = &a.as<uint8_t>()[i * kInputStep];
      one.b.data = &b.as<int8_t>()[i * kInputStep];
      one.c.data = &c.as<int32_t>()[i * kOutputStep];
      throw_on_error(gemm8_plan_run_desc(plan.get(), &one, nullptr));
    }
  };
  const auto batched = [&] { all.run(); };
  compare(state, batched, "a loop over a plan", loop);
}

void find_row_scales(State& state, gemm8_range range) {
  const gemm8_type quantized_type = range == GEMM8_RANGE_ASYMMETRIC ? GEMM8_U8 : GEMM8_S8;
  const Workload layer(
      {.m = 8, .n = 1024, .k = 1024, .a_type = quantized_type, .fill = Fill::bell});
  const Buffer floats = random_values(8 * 1024, GEMM8_F32, Fill::bell, 1);
  gemm8_matmul_desc dynamic = layer.matmul();
  dynamic.a = {floats.data(), GEMM8_F32};
  dynamic.a_quantization = {range, GEMM8_PER_ROW};
  compare(state, prepare(dynamic, 1), "A already quantized", prepare(layer.desc(), 1));
}

// Each benchmark takes its own samples, so the library runs it once.
template <typename Function, typename... Arguments>
void enter(const std::string& name, Function function, Arguments... arguments) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
  benchmark::RegisterBenchmark(name.c_str(), function, arguments...)
      ->Iterations(1)
      ->UseManualTime();
}

void enter_all() {
  for (const DotStep& step : dot_steps())
    enter(std::string("dot_step/") + step.name, dot_step, step);
  enter("product/577x2064x2064", product);
  enter("epilogue/scale_bias", epilogue, Fusion::kBias);
  enter("epilogue/gelu_clip", epilogue, Fusion::kGeluClip);
  enter("elementwise/scale_bias", elementwise, Fusion::kBias);
  enter("elementwise/gelu_clip", elementwise, Fusion::kGeluClip);
  enter("pack/s8_row_major", pack, GEMM8_S8, GEMM8_ROW_MAJOR);
  enter("pack/s8_column_major", pack, GEMM8_S8, GEMM8_COL_MAJOR);
  enter("pack/f32_row_major", pack, GEMM8_F32, GEMM8_ROW_MAJOR);
  enter("select_columns/176_of_32000", select_columns);
  enter("call/prepared", prepared_call);
  enter("call/descriptor", descriptor_call);
  enter("call/one_line", one_line_call);
  enter("new_kernel", new_kernel);
  enter("batch/1000_of_32x32x64", batch);
  enter("find_row_scales/symmetric", find_row_scales, GEMM8_RANGE_SYMMETRIC);
  enter("find_row_scales/asymmetric", find_row_scales, GEMM8_RANGE_ASYMMETRIC);
}

}  // namespace
}  // namespace gemm8::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  gemm8::throw_on_error(gemm8_set_num_threads(1));
  benchmark::AddCustomContext("isa", gemm8_isa_name(gemm8_get_isa()));
  gemm8::bench::enter_all();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
