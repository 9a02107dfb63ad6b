#include "src/execute/direct_call.hpp"

#include "src/base/scalar.hpp"
#include "src/execute/report.hpp"
#include "src/execute/weights.hpp"
#include "src/problem/footprint.hpp"

namespace gemm8::detail {
namespace {

// Within these, no sum leaves 32 bits.
constexpr int32_t kMostZeroPoint = 255;
constexpr int64_t kMostDepth = INT32_MAX / ((255 + kMostZeroPoint) * 255);

uintptr_t bytes_spanned(const Job& job, int slot) {
  const Problem& problem = job.problem;
  return Footprint(0, problem.operands[slot], problem.extent_of(slot, job.shape.m), problem.batch)
      .end();
}

}  // namespace

bool DirectCall::suits(const Job& job) {
  const Shape& shape = job.shape;
  const Schedule& schedule = job.schedule;
  const KernelFamily& family = *schedule.family;
  if (shape.count > 1 || schedule.partition.tasks > 1 || shape.staged_count > 0 ||
      schedule.blocks.m < shape.m || schedule.blocks.n < shape.n || schedule.blocks.k < shape.k) {
    return false;
  }
  if (shape.kind == Kind::elementwise) return !shape.may_be_wide;
  const Operands& operands = job.problem.operands;
  const bool has_ready_b =
      shape.is_packed() && (!family.derives_b(shape) || schedule.keeps_derived_b);
  const bool is_plain_kernel =
      family.multiply == nullptr && family.scratch_bytes == nullptr && family.enter == nullptr;
  return schedule.reads_a_in_place && has_ready_b && is_plain_kernel &&
         !family.needs_row_sums(shape) && !shape.a_zero_point_varies && !operands[kOffset] &&
         !job.problem.accumulates && shape.k > 0 && shape.k <= kMostDepth;
}

DirectCall::DirectCall(const Job& job, Isa dispatched)
    : factors_{.a = operand_arg(job.problem.operands[kA])},
      c_(operand_arg(job.problem.operands[kC])),
      a_bytes_(bytes_spanned(job, kA)),
      c_bytes_(bytes_spanned(job, kC)),
      report_(report_of(job, dispatched, 1, job.scratch.bytes)) {
  assert(suits(job));
  const Problem& problem = job.problem;
  const Member member = job.member(0);
  const auto add_input = [&](const std::byte* data, uintptr_t bytes) {
    const auto begin = reinterpret_cast<uintptr_t>(data);
    inputs_.push_back({begin, begin + bytes});
  };
  for (const int slot : problem.callers) {
    if (slot != kA && slot != kB) add_input(member.data[slot], bytes_spanned(job, slot));
  }
  for (const int slot : problem.in_epilogue) {
    if (slot != kA && slot != kC) bindings_.push_back({slot, operand_arg(member[slot])});
  }
  job.kernels.final.for_each_call(job.shape.m, job.shape.n, [&](const Kernel& kernel, auto... at) {
    pieces_.push_back({&kernel, at...});
  });
  if (problem.kind == Kind::elementwise) return;

  KernelArgs args{};
  Weights(job, member, {}).bind({0, job.shape.n, 0, job.shape.k}, args);
  factors_.depth = ceil_div(job.shape.k, job.schedule.depth_step);
  factors_.missing = factors_.depth * job.schedule.depth_step - job.shape.k;
  factors_.b = args.factors.b;
  factors_.panel_stride = args.factors.panel_stride;
  bindings_.push_back({kColumnSums, args.operands[kColumnSums]});
  add_input(problem.packed->image, problem.packed->image_bytes);
  a_zero_point_ = member[kAZeroPoint];
}

bool DirectCall::run(const void* a, void* c) const {
  const auto c_begin = reinterpret_cast<uintptr_t>(c);
  const auto meets_c = [&](Range range) {
    return range.begin < c_begin + c_bytes_ && c_begin < range.end;
  };
  const auto a_begin = reinterpret_cast<uintptr_t>(a);
  if (a == nullptr || c == nullptr || meets_c({a_begin, a_begin + a_bytes_})) return false;
  for (const Range& input : inputs_) {
    if (meets_c(input)) return false;
  }
  const int32_t zero_point =
      a_zero_point_ ? load_integer(a_zero_point_.data, a_zero_point_.type) : 0;
  if (zero_point < -kMostZeroPoint || zero_point > kMostZeroPoint) return false;

  KernelArgs args;
  args.factors = factors_;
  args.factors.a.data = static_cast<const std::byte*>(a);
  for (const Binding& binding : bindings_) args.operands[binding.slot] = binding.operand;
  args.operands[kC] = {static_cast<const std::byte*>(c), c_.row_stride, c_.col_stride};
  args.operands[kRowZeroPoints] = {reinterpret_cast<const std::byte*>(&zero_point), 0, 0};
  for (const Piece& piece : pieces_) {
    call_kernel(*piece.kernel, args, piece.first_row, piece.end_row, piece.first_column,
                piece.end_column);
  }
  latest_call = report_;
  return true;
}

}  // namespace gemm8::detail
