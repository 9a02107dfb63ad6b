#include "src/execute/zero_point_terms.hpp"

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/execute/weights.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {
namespace {

// Of an output pixel: its plane, row and column, each kClear if no tap along that axis is on
// padding.
using Place = std::array<int32_t, 3>;
constexpr int32_t kClear = -1;

// Neighbouring rows of a block that have the same place.
struct Run {
  int32_t first, end;
  Place place;
};
constexpr int kMostRuns = 128;
using Runs = FixedVector<Run, kMostRuns>;

std::array<Window, 3> windows_of(const Geometry& geometry) {
  return {geometry.planes, geometry.vertical, geometry.horizontal};
}

// From row `first` of the block on, as many as there is room for.
Runs find_runs(const Geometry& geometry, const Region& block, int32_t first) {
  const std::array windows = windows_of(geometry);
  std::array<int64_t, 3> at{};
  for (int64_t axis = 3, rest = block.row + first; axis-- > 0; rest /= windows[axis].output) {
    at[axis] = rest % windows[axis].output;
  }
  Runs runs;
  for (int32_t row = first; row < block.rows; ++row) {
    Place place{};
    for (int axis = 0; axis < 3; ++axis) {
      const Window& window = windows[axis];
      const bool is_clear = window.position(at[axis], 0) >= 0 &&
                            window.position(at[axis], window.taps - 1) < window.input;
      place[axis] = is_clear ? kClear : static_cast<int32_t>(at[axis]);
    }
    if (row == first || place != runs[runs.size() - 1].place) {
      if (runs.size() == kMostRuns) break;
      runs.push_back({row, row, place});
    }
    ++runs[runs.size() - 1].end;
    for (int axis = 2; axis >= 0; --axis) {
      if (++at[axis] < windows[axis].output) break;
      at[axis] = 0;
    }
  }
  return runs;
}

// The terms of some runs, in one strip of columns.
template <class Sum>
class Strip {
 public:
  Strip(const Job& job, const Member& member, int64_t column, int64_t columns)
      : job_(job), member_(member), column_(column), columns_(columns) {
    const View zero_point = member[kBZeroPoint];
    for (int64_t j = 0; j < columns; ++j) {
      offsets_[j] = flip();
      if (zero_point) offsets_[j] += load_integer(zero_point.at(0, column + j), zero_point.type);
      if (is_depthwise()) factors_[j] = zero_point_of(column + j);
    }
  }

  void write(const Runs& runs, std::byte* packing, Sum* terms, int64_t stride) {
    for (const Run& run : runs) std::fill_n(terms + run.first * stride, columns_, 0);
    const int64_t depth = job_.shape.k;
    const int64_t tap_depth = is_depthwise() ? 1 : job_.shape.patches->channels;
    Panels panels{};
    for (int64_t k = 0, tap = 0; k < depth; ++tap) {
      Row sums{};
      for (int64_t channel = 0; channel < tap_depth; ++channel, ++k) {
        if (k % kWideDepth == 0) {
          const WeightRange range{column_, columns_, k, std::min<int64_t>(kWideDepth, depth - k)};
          panels = find_panels(job_, member_, range, packing, nullptr);
        }
        if (!is_depthwise()) factors_.fill(zero_point_of(channel));
        add_products(panels, k % kWideDepth, sums);
      }
      subtract_tap(runs, tap, sums, terms, stride);
    }
    for (const Run& run : runs) {
      for (int64_t row = run.first + 1; row < run.end; ++row) {
        std::copy_n(terms + run.first * stride, columns_, terms + row * stride);
      }
    }
  }

 private:
  using Row = std::array<Sum, kStripColumns>;

  bool is_depthwise() const { return job_.shape.kind == Kind::depthwise; }
  // An s8 weight with its top bit flipped reads as an unsigned one, 128 too large.
  uint32_t flip() const { return job_.shape.b_type == Type::s8 ? kSignBit : 0; }
  Sum zero_point_of(int64_t channel) const {
    const View zero_point = member_[kAZeroPoint];
    return load_integer(zero_point.at(0, channel), zero_point.type);
  }

  void add_products(const Panels& panels, int64_t k, Row& sums) const {
    const std::byte* line = panels.data + k / kQuad * kLineBytes;
    const int64_t shift = 8 * (k % kQuad);
    for (int64_t first = 0; first < columns_; first += kPanelColumns, line += panels.stride) {
      std::array<Sum, kPanelColumns> products;
#pragma GCC unroll 1
      for (int64_t j = 0; j < kPanelColumns; ++j) {
        const uint32_t weight = (load<uint32_t>(line + j * kQuad) >> shift & 0xFF) ^ flip();
        products[j] = sums[first + j] + factors_[first + j] * (weight - offsets_[first + j]);
      }
      std::ranges::copy(products, sums.begin() + first);
    }
  }

  void subtract_tap(const Runs& runs, int64_t tap, const Row& sums, Sum* terms,
                    int64_t stride) const {
    const std::array windows = windows_of(job_.problem.geometry);
    const int64_t across = windows[2].taps, down = windows[1].taps;
    const std::array taps{tap / across / down, tap / across % down, tap % across};
    for (const Run& run : runs) {
      const auto is_on_input = [&](int axis) {
        return run.place[axis] == kClear ||
               windows[axis].is_inside(windows[axis].position(run.place[axis], taps[axis]));
      };
      if (!is_on_input(0) || !is_on_input(1) || !is_on_input(2)) continue;
      Sum* __restrict row = terms + run.first * stride;
      for (int64_t j = 0; j < columns_; ++j) row[j] -= sums[j];
    }
  }

  const Job& job_;
  const Member& member_;
  int64_t column_, columns_;
  Row factors_{};  // za
  Row offsets_{};  // zb, and what flipping adds
};

}  // namespace

template <class Sum>
void find_zero_point_terms(const Job& job, const Member& member, const Region& block,
                           Scratch scratch, Sum* terms, int64_t stride) {
  for (int32_t row = 0; row < block.rows;) {
    const Runs runs = find_runs(job.problem.geometry, block, row);
    for (int64_t j = 0; j < block.columns; j += kStripColumns) {
      vectorized([&] {
        Strip<Sum>(job, member, block.column + j,
                   std::min<int64_t>(kStripColumns, block.columns - j))
            .write(runs, scratch.at(job.scratch.wide), terms + j, stride);
      });
    }
    row = runs[runs.size() - 1].end;
  }
}

template void find_zero_point_terms(const Job&, const Member&, const Region&, Scratch, uint32_t*,
                                    int64_t);
template void find_zero_point_terms(const Job&, const Member&, const Region&, Scratch, __int128_t*,
                                    int64_t);

}  // namespace gemm8::detail
