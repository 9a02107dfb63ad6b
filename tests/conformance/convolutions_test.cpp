// Every small geometry of a convolution, against naive loops.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "tests/conformance/naive_convolution.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"

namespace gemm8::test {
namespace {

// Dense, grouped, depthwise, and depthwise with two outputs for each input.
constexpr Channels kKindsOfChannels[] = {{1, 3, 5}, {1, 8, 17}, {2, 4, 3}, {17, 1, 1}, {3, 1, 2}};

// Every valid axis whose numbers are at most those of `most`.
std::vector<Axis> axes_up_to(const Axis& most) {
  std::vector<Axis> axes;
  Axis axis;
  for (axis.size = 1; axis.size <= most.size; ++axis.size) {
    for (axis.kernel = 1; axis.kernel <= most.kernel; ++axis.kernel) {
      for (axis.stride = 1; axis.stride <= most.stride; ++axis.stride) {
        for (axis.dilation = 1; axis.dilation <= most.dilation; ++axis.dilation) {
          for (axis.pad_before = 0; axis.pad_before <= most.pad_before; ++axis.pad_before) {
            for (axis.pad_after = 0; axis.pad_after <= most.pad_after; ++axis.pad_after) {
              if (axis.is_valid()) axes.push_back(axis);
            }
          }
        }
      }
    }
  }
  return axes;
}

// The windows that networks use, which are the ones that get kernels of their own.
constexpr Axis kUsualWindows[] = {{.kernel = 1},
                                  {.kernel = 1, .stride = 2},
                                  {.kernel = 2, .stride = 2},
                                  {.kernel = 3},
                                  {.kernel = 3, .pad_before = 1, .pad_after = 1},
                                  {.kernel = 3, .stride = 2, .pad_before = 1, .pad_after = 1},
                                  {.kernel = 3, .stride = 2, .pad_after = 1},
                                  {.kernel = 3, .dilation = 2, .pad_before = 2, .pad_after = 2},
                                  {.kernel = 5, .pad_before = 2, .pad_after = 2},
                                  {.kernel = 5, .stride = 2, .pad_before = 1, .pad_after = 2},
                                  {.kernel = 7, .stride = 2, .pad_before = 3, .pad_after = 3}};

Axis with_size(Axis window, int64_t size) {
  window.size = size;
  return window;
}

class Convolutions : public IsaTest {
 protected:
  // An emulator gets a sample of the geometries. The full effort draws each several times.
  void check(const Geometry& geometry) {
    if (HasFatalFailure() || !geometry.y.is_valid() || !geometry.x.is_valid()) return;
    if (geometry.z && !geometry.z->is_valid()) return;
    if (effort.is_least() && random.between(1, sampled_one_in) != 1) return;
    for (int draw = 0; draw < effort.pick(1, 1, 8); ++draw) {
      convolution_.draw(geometry);
      // Small caches cut even these into several blocks.
      const bool has_small_caches = random.between(0, 3) == 0;
      context.l1_bytes = has_small_caches ? 4096 : 0;
      context.l2_bytes = has_small_caches ? 16384 : 0;
      ASSERT_NO_FATAL_FAILURE(check_each_family(geometry.channels));
    }
  }

  Channels any_channels() { return kKindsOfChannels[random.bits() % std::size(kKindsOfChannels)]; }

  bool has_family(std::string_view name) const { return std::ranges::count(families_, name) > 0; }
  void plan_every_draw() { convolution_.plans_every_draw = true; }
  int runs_of(const std::string& family) { return runs_[family]; }

  Random random;
  int sampled_one_in = 64;
  int demanded_runs = 0;       // in a family that the library would not have chosen
  int runs_across_groups = 0;  // whose blocks are wider than a group and than any vector

 private:
  // The library's choice, and then each other family of this ISA that takes the convolution.
  void check_each_family(const Channels& channels) {
    ASSERT_OK(convolution_.run(context)) << convolution_;
    const std::string chosen = last_call().method;
    ++runs_[chosen];
    if (last_call().block_n > std::max<int64_t>(channels.outputs_per_group, 16)) {
      ++runs_across_groups;
    }
    ASSERT_NE(chosen, "wide") << convolution_;
    ASSERT_TRUE(isa() == GEMM8_ISA_PORTABLE || !chosen.starts_with("portable")) << convolution_;
    ASSERT_TRUE(convolution_.is_right())
        << convolution_ << "; " << chosen << "; l1_bytes " << context.l1_bytes;
    for (const char* family : families_) {
      if (family == chosen) continue;
      const gemm8_status status = convolution_.run(with_family(context, family));
      if (status == GEMM8_UNSUPPORTED) continue;
      ASSERT_OK(status) << convolution_ << "; " << family;
      ASSERT_STREQ(last_call().method, family) << convolution_;
      ASSERT_TRUE(convolution_.is_right())
          << convolution_ << "; " << family << "; l1_bytes " << context.l1_bytes;
      ++demanded_runs;
      ++runs_[family];
    }
  }

  const std::vector<const char*> families_ = families_of(isa());
  NaiveConvolution convolution_;
  std::map<std::string, int> runs_;
};
GEMM8_FOR_EACH_ISA(Convolutions);

// Padding reaches past the kernel, so some windows hold nothing but padding.
TEST_P(Convolutions, EverySmallAxisAsHeightAndAsWidth) {
  const std::vector<Axis> others = axes_up_to({3, 3, 2, 2, 1, 1});
  const auto other = [&] { return others[random.bits() % others.size()]; };
  for (const Axis& axis : axes_up_to({6, 4, 3, 3, 3, 3})) {
    for (const Channels& channels : kKindsOfChannels) {
      check({axis, other(), channels});
      check({other(), axis, channels});
    }
  }
  EXPECT_TRUE(demanded_runs > 0 || isa() == GEMM8_ISA_PORTABLE || effort.is_least());
}

TEST_P(Convolutions, EverySmallAxisAsDepthAndAlone) {
  const std::vector<Axis> others = axes_up_to({3, 2, 2, 2, 1, 1});
  const auto other = [&] { return others[random.bits() % others.size()]; };
  for (const Axis& axis : axes_up_to({6, 4, 3, 3, 3, 3})) {
    check({other(), other(), any_channels(), axis});
    check({{}, axis, any_channels()});
  }
}

TEST_P(Convolutions, EverySmallAxisWithSamePadding) {
  const std::vector<Axis> axes = axes_up_to({8, 5, 4, 3, 0, 0});
  for (const gemm8_padding name : {GEMM8_PAD_SAME, GEMM8_PAD_SAME_LOWER}) {
    const auto other = [&] {
      return with_size(axes[random.bits() % axes.size()], 3).padded_as(name);
    };
    for (const Axis& window : axes) {
      const Axis axis = with_size(window, random.between(1, 8)).padded_as(name);
      check({axis, other(), any_channels()});
      check({other(), axis, any_channels()});
      check({{}, other(), any_channels(), axis});
    }
  }
}

TEST_P(Convolutions, EveryPairOfTinyAxes) {
  const std::vector<Axis> axes = axes_up_to({3, 3, 2, 2, 1, 1});
  for (const Axis& y : axes) {
    for (const Axis& x : axes) {
      check({y, x, any_channels()});
    }
  }
}

// A kernel computes several pixels at once, so each count of them leaves another tail.
TEST_P(Convolutions, EveryHeightAndWidthUnderTheUsualWindows) {
  for (const Axis& window : kUsualWindows) {
    for (int64_t size = 1; size <= 34 * window.stride; ++size) {
      for (const Channels& channels : kKindsOfChannels) {
        const Axis other = with_size(window, window.span() + random.between(-1, 1));
        if (other.size == 0) continue;
        check({other, with_size(window, size), channels});
        if (size <= 18) check({with_size(window, size), other, channels});
      }
    }
  }
}

// To past one vector of bytes, and around two.
TEST_P(Convolutions, EveryChannelCountUnderTheUsualWindows) {
  for (const Axis& window : kUsualWindows) {
    const auto axis = [&] { return with_size(window, random.between(3, 6)); };
    for (int64_t count = 1; count <= 130; count = count == 66 ? 126 : count + 1) {
      const int64_t few = random.between(1, 9);
      check({axis(), axis(), {1, count, few}});
      check({axis(), axis(), {1, few, count}});
      check({axis(), axis(), {count, 1, 1}});
      if (count > 18) continue;
      check({axis(), axis(), {count, 1, random.between(2, 4)}});
      check({axis(), axis(), {count, few, random.between(1, 9)}});
      check({axis(), axis(), {2, few, count}});
    }
  }
}

// A plan runs several such groups as one.
TEST_P(Convolutions, PlansForGroupsWithFewOutputs) {
  plan_every_draw();
  for (const int64_t groups : {2, 3, 4, 6, 7, 16}) {
    for (int64_t outputs = 1; outputs <= 9; ++outputs) {
      for (const int64_t inputs : {1, 2, 3, 4, 8, 16}) {
        const Axis& window = kUsualWindows[random.bits() % std::size(kUsualWindows)];
        const auto axis = [&] { return with_size(window, random.between(3, 6)); };
        check({axis(), axis(), {groups, inputs, outputs}});
      }
    }
  }
}

// A plan runs a cache line of such groups as one, and a direct family skips the zeros between them.
TEST_P(Convolutions, PlansForGroupsWithFewChannels) {
  plan_every_draw();
  for (const Axis& window : kUsualWindows) {
    for (const int64_t groups : {2, 6, 13, 16, 46}) {
      for (const auto& [inputs, outputs] : {std::pair{4, 4},
                                            {4, 16},
                                            {8, 8},
                                            {12, 8},
                                            {16, 16},
                                            {16, 32},
                                            {8, 64},
                                            {24, 24},
                                            {48, 48}}) {
        if (groups * inputs * outputs > 8192) continue;
        const auto axis = [&] { return with_size(window, random.between(3, 7)); };
        context.num_threads = random.between(1, 3);
        check({axis(), axis(), {groups, inputs, outputs}});
      }
    }
  }
  if (isa() == GEMM8_ISA_PORTABLE || effort.is_least()) return;
  EXPECT_GT(runs_across_groups, 10);
}

// Several such groups share a vector, and an odd number of them leave the last one partly empty.
TEST_P(Convolutions, PlansForGroupsOfFourOrEightChannels) {
  plan_every_draw();
  sampled_one_in = 3;
  for (const Axis& window : kUsualWindows) {
    for (const int64_t groups : {3, 4, 5, 7, 13, 32, 33}) {
      for (const int64_t channels : {4, 8}) {
        const auto axis = [&] {
          return with_size(window, random.between(3, effort.pick(4, 9, 9)));
        };
        context.num_threads = random.between(1, 3);
        check({axis(), axis(), {groups, channels, channels}});
      }
    }
  }
  if (isa() == GEMM8_ISA_PORTABLE) return;
  EXPECT_GT(runs_across_groups, 2);
}

// Rows that are cut into runs, or that are too long for a family to hold.
TEST_P(Convolutions, LongRowsUnderTheUsualWindows) {
  for (const Axis& window : kUsualWindows) {
    for (const int64_t outputs : {767, 769, 1537, 2049, 4100}) {
      const Axis other = with_size(window, window.span() + random.between(0, 1));
      for (const Channels& channels : {Channels{1, 3, 2}, {random.between(2, 18), 1, 1}}) {
        context.num_threads = random.between(1, 3);
        check({other, with_size(window, outputs * window.stride), channels});
      }
    }
  }
}

// Such a row is run as a column.
TEST_P(Convolutions, OneLongRow) {
  for (const Axis& window : kUsualWindows) {
    for (const Channels& channels : {Channels{1, 1, 3}, {1, 32, 2}, {5, 1, 1}}) {
      context.num_threads = random.between(1, 3);
      check({{}, with_size(window, random.between(4200, 4300)), channels});
    }
  }
}

// Past the taps and the stride that a depthwise kernel unrolls.
TEST_P(Convolutions, WideWindows) {
  for (const int64_t kernel : {8, 9, 13, 15, 16, 31}) {
    for (const int64_t stride : {1, 3, 4, 5}) {
      const Axis wide{.size = 40, .kernel = kernel, .stride = stride, .pad_before = kernel / 2};
      const Axis small{.size = 3, .kernel = 2, .pad_after = 1};
      for (const Channels& channels : {Channels{1, 3, 5}, {70, 1, 1}}) {
        check({small, wide, channels});
        check({wide, small, channels});
      }
    }
  }
}

// Winograd's method cuts a filter into pieces of three taps, and the output into squares of four.
TEST_P(Convolutions, EveryWindowThatWinogradTakes) {
  if (!has_family("winograd")) GTEST_SKIP() << "this ISA has no such family";
  plan_every_draw();  // a filter that is not packed still takes the path of a single call
  const auto axis = [&](int64_t kernel, int64_t stride, int64_t outputs) {
    Axis result{.kernel = kernel, .stride = stride};
    const int64_t span = (outputs - 1) * stride + kernel;
    result.pad_before = random.between(0, std::min(kernel, span - 1));
    result.pad_after = random.between(0, std::min(kernel, span - 1 - result.pad_before));
    return with_size(result, span - result.pad_before - result.pad_after);
  };
  const auto other = [&] {
    return axis(random.between(1, 5), random.between(1, 2), random.between(1, 9));
  };
  const auto channels = [&] {
    return Channels{random.between(1, 2), 4 * random.between(4, 10), random.between(1, 70)};
  };
  for (int64_t kernel = 1; kernel <= 13; ++kernel) {
    for (int64_t stride = 1; stride <= 2; ++stride) {
      for (int64_t outputs = 1; outputs <= 13; ++outputs) {
        context.num_threads = random.between(1, 3);
        check({axis(kernel, stride, outputs), other(), channels()});
        check({other(), axis(kernel, stride, outputs), channels()});
      }
      check({axis(kernel, stride, 2), axis(kernel, stride, 5), {1, 16, 3}});
    }
  }
  // Each count of squares leaves other tiles and batches.
  for (int64_t squares = 1; squares <= 50; ++squares) {
    check({axis(3, 1, 4), axis(3, 1, 4 * squares), {1, 16, 17}});
  }
  EXPECT_TRUE(runs_of("winograd") > 50 || effort.is_least());
}

// Large enough to be shared among threads, with cuts inside an image and inside a row.
TEST_P(Convolutions, TheUsualWindowsOnSeveralThreads) {
  constexpr Channels kChannels[] = {{1, 3, 32}, {1, 32, 64}, {1, 36, 70}, {2, 16, 24}, {144, 1, 1}};
  for (const Axis& window : kUsualWindows) {
    for (const Channels& channels : kChannels) {
      context.num_threads = random.between(2, 5);
      check({with_size(window, random.between(13, 20)), with_size(window, random.between(13, 20)),
             channels});
      if (window.kernel > 3) continue;
      const auto axis = [&] { return with_size(window, random.between(5, 7)); };
      check({axis(), axis(), channels, axis()});
    }
  }
}

}  // namespace
}  // namespace gemm8::test
