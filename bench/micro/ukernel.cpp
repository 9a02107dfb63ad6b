// The examples of gemm8/ukernel.h against plans, on one thread, on each ISA but the portable one.
#include <cstdio>
#include <deque>
#include <random>

#include "bench/micro/stopwatch.hpp"
#include "examples/ukernel/attention.hpp"
#include "examples/ukernel/swiglu.hpp"

namespace gemm8::bench {
namespace {

using Run = std::function<void()>;

template <class T>
std::vector<T> random_vector(int64_t count, float least, float most) {
  std::minstd_rand generator(count);
  std::uniform_real_distribution<float> draw(least, most);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw(generator));
  return values;
}

struct Timing {
  double seconds;  // the best
  double ratio;    // to the first run: the median over the turns, so that a busy host cancels out
};

std::vector<Timing> time_in_turns(const std::vector<Run>& runs) {
  constexpr int kTurns = 11;
  std::vector<Stopwatch> watches(runs.begin(), runs.end());
  for (int turn = 0; turn < kTurns; ++turn) {
    for (Stopwatch& watch : watches) watch.take_turn(2e-3);
  }
  std::vector<Timing> timings(runs.size());
  std::ranges::transform(watches, timings.begin(), [&](const Stopwatch& watch) {
    std::array<double, kTurns> ratios{};
    std::ranges::transform(watch.turns(), watches[0].turns(), ratios.begin(), std::divides());
    std::ranges::sort(ratios);
    return Timing{std::ranges::min(watch.turns()), ratios[kTurns / 2]};
  });
  return timings;
}

Packed random_weights(int64_t k, int64_t n) {
  const auto bytes = random_vector<int8_t>(k * n, -128, 127);
  const auto scales = random_vector<float>(n, 1e-4F, 2e-4F);
  return Packed::pack(k, n, row_major(bytes.data()), per_column(scales.data()));
}

void time_swiglu(int64_t width, int64_t hidden, const gemm8_context& context) {
  const Packed gate = random_weights(width, hidden), up = random_weights(width, hidden),
               down = random_weights(hidden, width);
  for (const int64_t m : {1, 16, 128, 512}) {
    const auto x = random_vector<float>(m * width, -1, 1);
    std::vector<float> values(m * hidden), y(m * width), blocked_y(y.size());
    const auto plan = [&](const Packed& weights, std::vector<gemm8_post_op> post_ops) {
      Matmul matmul(m, {nullptr, GEMM8_F32}, weights, {nullptr, GEMM8_F32});
      matmul.a_quantization = symmetric(GEMM8_PER_ROW);
      matmul.post_ops = std::move(post_ops);
      return Plan(matmul, context);
    };
    const Plan first = plan(gate, {swish()}), second = plan(up, {mul(row_major(values.data()))}),
               third = plan(down, {});
    example::SwiGlu layer(gate, up, down, m, context);
    const auto times = time_in_turns({[&] {
                                        first.run(m, x.data(), values.data());
                                        second.run(m, x.data(), values.data());
                                        third.run(m, values.data(), y.data());
                                      },
                                      [&] { layer(m, x.data(), blocked_y.data()); }});
    if (y != blocked_y) throw std::runtime_error("the blocked SwiGLU has other results");
    std::printf("| %s | %ld | %ld | %ld | %.1f | %.2f |\n", gemm8_isa_name(context.isa), width,
                hidden, m, 1e6 * times[0].seconds, times[1].ratio);
  }
}

// One head, whose keys and values were packed before the clock started.
struct PackedHead {
  PackedHead(const example::AttentionSizes& sizes, int64_t length, const example::Softmax& softmax,
             const gemm8_context& context)
      : keys(random_weights(sizes.width, length)), values(random_weights(length, sizes.width)) {
    Matmul scoring(0, {nullptr, GEMM8_F32}, keys, {nullptr, GEMM8_F32});
    scoring.a_quantization = symmetric(GEMM8_PER_ROW);
    score = Plan(scoring, context);
    Matmul mixing(0, softmax.bytes(), values, {nullptr, GEMM8_F32});
    mixing.a_scale = softmax.scales();
    mix = Plan(mixing, context);
  }

  Packed keys, values;
  Plan score, mix;
};

// The growing cache passes through lengths whose mean is that of the packed one, appending a token
// before each step. The packed one stays at that length.
void time_attention(example::AttentionSizes sizes, int64_t length, const gemm8_context& context) {
  constexpr int64_t kSteps = 31;
  sizes.capacity = 2 * length;
  const int64_t token = sizes.heads * sizes.width, start = length - kSteps / 2 - 1;
  const auto bytes = random_vector<int8_t>(token, -128, 127);
  const auto scales = random_vector<float>(token, 1e-4F, 2e-4F);
  const auto queries = random_vector<float>(sizes.queries * token, -1, 1);
  std::vector<float> scores(sizes.queries * length), output(queries.size());

  example::Attention growing(sizes, scales.data(), context);
  for (int64_t i = 0; i < start; ++i) growing.append(bytes.data(), scales.data(), bytes.data());
  example::Softmax softmax(sizes, context);
  std::deque<PackedHead> heads;
  for (int64_t i = 0; i < sizes.heads; ++i) heads.emplace_back(sizes, length, softmax, context);

  const auto run_packed = [&] {
    for (int64_t i = 0; i < kSteps * sizes.heads; ++i) {
      const int64_t head = i % sizes.heads, offset = head * sizes.queries * sizes.width;
      throw_on_error(gemm8_plan_run(heads[head].score.get(), sizes.queries, &queries[offset],
                                    scores.data(), nullptr));
      softmax(scores.data(), length, length);
      throw_on_error(gemm8_plan_run(heads[head].mix.get(), sizes.queries, softmax.bytes().data,
                                    &output[offset], nullptr));
    }
  };
  const auto run_growing = [&] {
    growing.shorten(start);
    for (int64_t step = 0; step < kSteps; ++step) {
      growing.append(bytes.data(), scales.data(), bytes.data());
      growing.attend(queries.data(), output.data());
    }
  };
  const auto times =
      time_in_turns({run_packed, run_growing, [&] { softmax(scores.data(), length, length); }});
  std::printf("| %s | %ld | %ld | %ld | %ld | %.1f | %.2f | %.0f%% |\n",
              gemm8_isa_name(context.isa), sizes.heads, sizes.queries, sizes.width, length,
              1e6 * times[0].seconds / kSteps, times[1].ratio,
              100 * times[2].ratio * static_cast<double>(kSteps * sizes.heads));
}

void for_each_isa(const std::function<void(const gemm8_context&)>& time) {
  Context context;
  context.num_threads = 1;
  for (context.isa = GEMM8_ISA_AVX2; gemm8_isa_name(context.isa) != nullptr; ++context.isa) {
    if (gemm8_isa_obstacle(context.isa) == nullptr) time(context);
  }
}

void print_all() {
  std::puts("| ISA | width | hidden | rows | plans, us | blocked SwiGLU / plans |");
  std::puts("|---|--:|--:|--:|--:|--:|");
  for_each_isa([](const gemm8_context& context) {
    time_swiglu(576, 1536, context);
    time_swiglu(2048, 5632, context);
  });
  std::puts(
      "\n| ISA | heads | queries | width | tokens | packed, us | growing / packed | softmax |");
  std::puts("|---|--:|--:|--:|--:|--:|--:|--:|");
  for_each_isa([](const gemm8_context& context) {
    for (const example::AttentionSizes sizes : {example::AttentionSizes{12, 1, 64}, {8, 4, 128}}) {
      for (const int64_t length : {100, 250, 500, 2000}) time_attention(sizes, length, context);
    }
  });
}

}  // namespace
}  // namespace gemm8::bench

int main() try { gemm8::bench::print_all(); } catch (const std::exception& error) {
  std::fprintf(stderr, "gemm8_ukernel: %s\n", error.what());
  return 2;
}
