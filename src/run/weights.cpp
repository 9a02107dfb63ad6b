#include "src/run/weights.hpp"

#include "src/packed/panels.hpp"
#include "src/scalar.hpp"
#include "src/vectorized.hpp"

namespace gemm8::detail {

Panels find_panels(const Job& job, const Member& member, const WeightRange& range,
                   std::byte* scratch, int32_t* sums) {
  if (job.problem.packed != nullptr) {
    const int64_t stride = panel_bytes(job.problem.k);
    return {member.panels + range.column / kPanelColumns * stride + range.first * kPanelColumns,
            stride};
  }
  const View b = member[kB];
  pack_panels(range.depth == 0 ? b : b.from(range.first, range.column), range.depth, range.columns,
              scratch, sums, job.schedule.isa);
  return {scratch, panel_bytes(range.depth)};
}

Panels Weights::widen_taps(Panels quads, const WeightRange& range, int32_t* sums) const {
  const View zero_point = member_[kBZeroPoint];
  const int32_t bias = member_[kB].type == Type::s8 ? 128 : 0;
  auto* line = scratch_.at<uint32_t>(job_.scratch.tap_weights);
  vectorized([&] {
    for (int64_t column = 0; column < range.columns; column += kPanelColumns) {
      int32_t zeros[kPanelColumns] = {};
      int32_t totals[kPanelColumns] = {};
      for (int64_t j = 0; zero_point && j < kPanelColumns && column + j < range.columns; ++j) {
        zeros[j] = load_integer(zero_point.at(0, range.column + column + j), zero_point.type);
      }
      for (int64_t tap = 0; tap < range.depth; ++tap, line += kPanelColumns) {
        uint32_t words[kPanelColumns];
        std::memcpy(words,
                    quads.data + column / kPanelColumns * quads.stride + tap / kQuad * kLineBytes,
                    kLineBytes);
        const auto shift = static_cast<int>(tap % kQuad * 8);
#pragma GCC unroll 1
        for (int j = 0; j < kPanelColumns; ++j) {
          const int32_t weight =
              (static_cast<int32_t>(words[j] >> shift & 0xFF) ^ bias) - bias - zeros[j];
          totals[j] += weight;
          words[j] = weight & 0xFFFF;
        }
        std::memcpy(line, words, kLineBytes);
      }
      std::memcpy(sums + column, totals, sizeof totals);
    }
  });
  return {scratch_.at(job_.scratch.tap_weights), range.depth * kLineBytes};
}

void Weights::prepare(const WeightRange& range) {
  const bool is_depthwise = job_.schedule.method == Method::depthwise;
  if (job_.problem.packed != nullptr && !is_depthwise) {
    panels_ = find_panels(job_, member_, range, nullptr, nullptr);
    sums_ = member_.column_sums + range.column;
    return;
  }
  auto* sums = scratch_.at<int32_t>(job_.scratch.column_sums);
  int32_t* latest = range.first == 0 ? sums : sums + round_up(range.columns, kPanelColumns);
  panels_ = find_panels(job_, member_, range, scratch_.at(job_.scratch.b_block), latest);
  if (is_depthwise) panels_ = widen_taps(panels_, range, latest);
  for (int64_t j = 0; range.first > 0 && j < range.columns; ++j) {
    sums[j] = static_cast<int32_t>(static_cast<uint32_t>(sums[j]) + latest[j]);
  }
  sums_ = sums;
}

void Weights::bind(const WeightRange& range, KernelArgs& args) {
  if (range != range_) prepare(range);
  range_ = range;
  args.b = panels_.data;
  args.panel_stride = panels_.stride;
  args.operands[kColumnSums] = {reinterpret_cast<const std::byte*>(sums_), 0, sizeof(int32_t)};
}

}  // namespace gemm8::detail
