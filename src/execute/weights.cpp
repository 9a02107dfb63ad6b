#include "src/execute/weights.hpp"

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/base/x86/simd.hpp"
#include "src/weights/panels.hpp"

namespace gemm8::detail {
namespace {

// For each weight the kernel adds |b| * (a ^ flips), which is a * b plus what it adds for a = 0. So
// its sums start from minus those of a row of zeros.
GEMM8_AVX2 void mirror_panel(const std::byte* quads, int64_t depth, Type a_type, Type b_type,
                             std::byte* to) {
  const __m256i a_to_signed = _mm256_set1_epi8(a_type == Type::u8 ? -128 : 0);
  const __m256i b_to_signed = _mm256_set1_epi8(b_type == Type::u8 ? -128 : 0);
  __m256i starts[2] = {};
  for (int64_t quad = 0; quad * kQuad < depth; ++quad) {
    for (int half = 0; half < 2; ++half) {
      const __m256i b =
          _mm256_xor_si256(load_32(quads + quad * kLineBytes + half * 32), b_to_signed);
      const __m256i magnitudes = _mm256_abs_epi8(b);
      const __m256i flips =
          _mm256_xor_si256(_mm256_cmpgt_epi8(_mm256_setzero_si256(), b), a_to_signed);
      store_32(to + (2 * quad + 1) * kLineBytes + half * 32, magnitudes);
      store_32(to + (2 * quad + 2) * kLineBytes + half * 32, flips);
      starts[half] = _mm256_sub_epi32(
          starts[half],
          _mm256_madd_epi16(_mm256_maddubs_epi16(magnitudes, flips), _mm256_set1_epi16(1)));
    }
  }
  for (int half = 0; half < 2; ++half) store_32(to + half * 32, starts[half]);
}

}  // namespace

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
  auto* line = scratch_.at<uint32_t>(job_.scratch.derived_b);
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
  return {scratch_.at(job_.scratch.derived_b), range.depth * kLineBytes};
}

Panels Weights::mirror(Panels quads, const WeightRange& range) const {
  std::byte* to = scratch_.at(job_.scratch.derived_b);
  const int64_t stride = derived_panel_bytes(Method::sign_mirror, range.depth);
  for (int64_t panel = 0; panel * kPanelColumns < range.columns; ++panel) {
    mirror_panel(quads.data + panel * quads.stride, range.depth, job_.problem.a_quantization.type,
                 member_[kB].type, to + panel * stride);
  }
  return {to, stride};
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
  if (range != range_) {
    prepare(range);
    if (job_.schedule.method == Method::sign_mirror) panels_ = mirror(panels_, range);
  }
  range_ = range;
  args.b = panels_.data;
  args.panel_stride = panels_.stride;
  args.operands[kColumnSums] = {reinterpret_cast<const std::byte*>(sums_), 0, sizeof(int32_t)};
}

}  // namespace gemm8::detail
