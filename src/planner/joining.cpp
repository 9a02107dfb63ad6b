#include "src/planner/joining.hpp"

#include "src/kernels/tuning.hpp"
#include "src/planner/choice.hpp"
#include "src/planner/shape_of.hpp"

namespace gemm8::detail {
namespace {

// The largest divisor of `count` up to `most`.
int64_t divisor_within(int64_t count, int64_t most) {
  int64_t divisor = std::max<int64_t>(most, 1);
  while (count % divisor != 0) --divisor;
  return divisor;
}

// Enough to cover a cache line of each pixel, or else as many as the limit allows.
int64_t parts_for_a_line(int64_t count, int64_t channels) {
  const int64_t most = tuning::kMostJoinedChannels / channels;
  for (int64_t parts = ceil_div(kLineBytes, channels); parts < most; ++parts) {
    if (count % parts == 0) return parts;
  }
  return divisor_within(count, most);
}

// For one image.
std::optional<double> nanoseconds(const Problem& problem, Joining joining, const Machine& machine) {
  Shape shape = shape_of(problem, problem.rows_per_item);
  shape.keeps_b = true;
  shape.n *= joining.groups;
  shape.k *= joining.groups;
  shape.count /= joining.groups;
  shape.patches->channels *= joining.groups;
  shape.patches->parts = joining.parts;
  if (!has_family_for(shape, machine)) return std::nullopt;
  return estimate_nanoseconds(shape, choose_family(shape, machine));
}

}  // namespace

Joining choose_joining(const Problem& convolution, const Machine& machine) {
  const int64_t lanes = row_of(machine.isa).lanes, count = convolution.batch.count;
  if (machine.isa == Isa::portable || convolution.kind != Kind::product ||
      convolution.packed == nullptr || convolution.operands[kBZeroPoint] ||
      convolution.is_empty(1) || convolution.k == 0 ||
      convolution.k > GEMM8_MAX_DIMENSION / tuning::kMostJoinedChannels) {
    return {};
  }
  // Groups with few outputs fill a vector together, which is worth multiplying the zeros.
  const int64_t group_channels = convolution.geometry.channels / count;
  const Joining filling{group_channels > lanes ? 1 : divisor_within(count, lanes / convolution.n)};

  // Each of those may then be a part of a wider one, if a family can skip the zeros between them.
  // A group with 4 or 8 channels, in and out, can be a part by itself.
  const bool is_a_part =
      convolution.n == group_channels && (group_channels == kQuad || group_channels == 2 * kQuad);
  const int64_t part_groups = is_a_part ? 1 : filling.groups;
  const int64_t channels = part_groups * group_channels;
  const bool fills_vectors = channels % kQuad == 0 && part_groups * convolution.n % lanes == 0;
  if (!convolution.patches || convolution.has_zero_point_terms || channels >= kLineBytes ||
      !(is_a_part || fills_vectors)) {
    return filling;
  }
  const int64_t parts = parts_for_a_line(count / part_groups, channels);
  if (parts == 1) return filling;
  const Joining wide{part_groups * parts, parts};
  const std::optional<double> time = nanoseconds(convolution, wide, machine);
  return time && time < nanoseconds(convolution, filling, machine) ? wide : filling;
}

}  // namespace gemm8::detail
