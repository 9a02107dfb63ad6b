#include "src/execute/weights.hpp"

#include "src/base/scalar.hpp"
#include "src/kernels/byte_rows.hpp"
#include "src/weights/panels.hpp"

namespace gemm8::detail {

Panels find_panels(const Job& job, const Member& member, const WeightRange& range,
                   std::byte* scratch, int32_t* sums) {
  if (const GroupFormat& format = job.shape.groups; format.has_scales()) {
    const int64_t stride = format.panel_bytes(job.shape.k);
    return {member.panels + range.column / kPanelColumns * stride + format.panel_bytes(range.first),
            stride};
  }
  if (job.shape.is_packed()) {
    const int64_t stride = panel_bytes(job.b_room);
    return {member.panels + range.column / kPanelColumns * stride + range.first * kPanelColumns,
            stride};
  }
  const View b = member[kB];
  pack_panels(range.depth == 0 ? b : b.from(range.first, range.column), range.depth, range.columns,
              scratch, sums, job.schedule.pass_isa);
  return {scratch, panel_bytes(range.depth)};
}

Panels derive_panels(const Job& job, const Member& member, const WeightRange& range, Panels packed,
                     std::byte* to) {
  const KernelFamily& family = *job.schedule.family;
  const View zero_point = family.corrections.subtracts_b_zero_point ? member[kBZeroPoint] : View();
  const int64_t stride = family.b.panel_bytes(job.shape, range.depth);
  for (int64_t panel = 0; panel * kPanelColumns < range.columns; ++panel) {
    const int64_t first = panel * kPanelColumns;
    int32_t zero_points[kPanelColumns] = {};
    for (int64_t j = 0; zero_point && j < kPanelColumns && first + j < range.columns; ++j) {
      zero_points[j] = load_integer(zero_point.at(0, range.column + first + j), zero_point.type);
    }
    const std::byte* const quads = packed.data + panel * packed.stride;
    family.b.derive(job.shape, {quads, range.depth, zero_points, job.schedule.isa},
                    to + panel * stride);
  }
  return {to, stride};
}

std::shared_ptr<const std::byte> derive_all_panels(const Job& job) {
  struct alignas(kLineBytes) Line {
    std::byte bytes[kLineBytes];
  };
  const WeightRange all{0, job.shape.n, 0, job.shape.k};
  const int64_t member_bytes = job.schedule.family->derived_bytes(job.shape);
  const std::shared_ptr<Line[]> lines(new Line[job.shape.count * member_bytes / kLineBytes]);
  std::byte* const start = lines[0].bytes;
  for (int64_t index = 0; index < job.shape.count; ++index) {
    const Member member = job.member(index);
    derive_panels(job, member, all, find_panels(job, member, all, nullptr, nullptr),
                  start + index * member_bytes);
  }
  return {lines, start};
}

void Weights::prepare(const WeightRange& range) {
  const KernelFamily& family = *job_.schedule.family;
  if (job_.shape.is_packed()) {
    panels_ = find_panels(job_, member_, range, nullptr, nullptr);
    if (!job_.shape.groups) sums_ = member_.column_sums + range.column;
  } else {
    const bool needs_sums = family.needs_column_sums(job_.shape);
    auto* sums = scratch_.at<int32_t>(job_.scratch.column_sums);
    int32_t* latest = range.first == 0 ? sums : sums + round_up(range.columns, kPanelColumns);
    panels_ = find_panels(job_, member_, range, scratch_.at(job_.scratch.b_block),
                          needs_sums ? latest : nullptr);
    for (int64_t j = 0; needs_sums && range.first > 0 && j < range.columns; ++j)
      add_wrapping(sums[j], latest[j]);
    sums_ = sums;
  }
  if (job_.schedule.keeps_derived_b) {
    const int64_t stride = family.b.panel_bytes(job_.shape, range.depth);
    const int64_t start = member_.index * family.derived_bytes(job_.shape);
    panels_ = {job_.derived_b + start + range.column / kPanelColumns * stride, stride};
  } else if (family.derives_b(job_.shape)) {
    panels_ = derive_panels(job_, member_, range, panels_, scratch_.at(job_.scratch.derived_b));
  }
}

void Weights::bind(const WeightRange& range, KernelArgs& args) {
  if (range != range_) prepare(range);
  range_ = range;
  args.factors.b = panels_.data;
  args.factors.panel_stride = panels_.stride;
  args.operands[kColumnSums] = {reinterpret_cast<const std::byte*>(sums_), 0, sizeof(int32_t)};
}

}  // namespace gemm8::detail
