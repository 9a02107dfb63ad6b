// Depthwise convolution in plain C++, for any CPU and any geometry. Each column is a channel, and
// K counts the taps, which are the pixels under the filter.
#include "src/base/scalar.hpp"
#include "src/kernels/blocking.hpp"
#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {
namespace {

// A tap's weights for a panel's columns, less their zero points.
void widen_taps(const Shape& shape, const Panel& panel, std::byte* to) {
  for (int64_t tap = 0; tap < panel.depth; ++tap) {
    const std::byte* weights = panel.quads + tap / kQuad * kLineBytes + tap % kQuad;
    for (int64_t j = 0; j < kPanelColumns; ++j, to += sizeof(int16_t)) {
      const int64_t weight = load_integer(weights + j * kQuad, shape.b_type);
      store(to, static_cast<int16_t>(weight - panel.zero_points[j]));
    }
  }
}

template <class Byte>
void add_tap(const std::byte* pixel, uint32_t zero_point, const std::byte* weights,
             int64_t panel_stride, int64_t columns, uint32_t* __restrict sums) {
  for (int64_t first = 0; first < columns; first += kPanelColumns, weights += panel_stride) {
    const auto add = [&](int64_t j) {
      sums[first + j] += (load<Byte>(pixel + first + j) - zero_point) *
                         load<int16_t>(weights + j * sizeof(int16_t));
    };
    if (columns - first >= kPanelColumns) {
#pragma GCC unroll 1
      for (int j = 0; j < kPanelColumns; ++j) add(j);
    } else {
      for (int64_t j = 0; j < columns - first; ++j) add(j);
    }
  }
}

void multiply(const BlockStep& step) {
  const Patches& patches = *step.shape.patches;
  const Factors& factors = step.args.factors;
  const Region& block = step.block;
  const auto add = step.a.type == Type::u8 ? add_tap<uint8_t> : add_tap<int8_t>;
  const std::byte* zero_points = step.args.operands[kRowZeroPoints].data;
  PatchWalk walk(patches, step.a, block.row);
  for (int64_t i = 0; i < block.rows; ++i, walk.advance(1)) {
    auto* sums = reinterpret_cast<uint32_t*>(step.sums.writable_at(i, 0));
    const auto zero_point = load<uint32_t>(zero_points + i * sizeof(uint32_t));
    if (step.first == 0) std::fill_n(sums, block.columns, 0);
    for (int64_t tap = 0; tap < step.depth; ++tap) {
      // Padding stands for the zero point, so it adds nothing.
      if (walk.is_padding(step.first + tap)) continue;
      add(walk.pixel(step.first + tap) + block.column, zero_point,
          factors.b + tap * kPanelColumns * sizeof(int16_t), factors.panel_stride, block.columns,
          sums);
    }
  }
}

// The sums stay in L1.
Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t columns = std::min<int64_t>(round_up(shape.n, kStripColumns), 4 * kStripColumns);
  const int64_t rows = machine.l1_bytes / tuning::kL1ShareOfChunk / (columns * size_of(Type::s32));
  return {std::min(rows, tuning::kMostBlockRows), columns, depth_block(shape.k, kPanelDepthStep)};
}

}  // namespace

extern constexpr KernelFamily kPortableDepthwise{
    .name = "portable_depthwise",
    .kind = Kind::depthwise,
    .isas = {Isa::portable},
    .nanoseconds =
        [](const Shape& shape, Isa) {
          return padded_products(shape, 1, 1) / tuning::kPortableDepthwiseProducts;
        },
    .tile =
        [](const Shape&, Isa, int64_t) {
          return TileShape{1, kStripColumns};
        },
    .blocks = blocks,
    .a = {.reads_image = true},
    .b = {.panel_bytes = [](const Shape&,
                            int64_t depth) { return round_up(depth * kPanelColumns * 2, 64); },
          .derive = widen_taps},
    .corrections = {.subtracts_a_zero_point = true, .subtracts_b_zero_point = true},
    .multiply = multiply,
    .leaves_sums = true};

}  // namespace gemm8::detail
