#include "src/problem/aliasing.hpp"

namespace gemm8::detail {
namespace {

uintptr_t address_of(const std::byte* data) { return reinterpret_cast<uintptr_t>(data); }

// The bytes of an operand.
class Footprint {
 public:
  struct Axis {
    int64_t stride;  // in bytes
    int64_t steps;   // one less than its size

    bool operator==(const Axis&) const = default;
  };
  using Axes = FixedVector<Axis, GEMM8_MAX_BATCH_RANK + 2>;

  // `view` gives all but the address.
  Footprint(uintptr_t begin, const View& view, Problem::Extent extent, const Batch& batch)
      : begin_(begin), view_(view), extent_(extent), batch_(batch) {}

  uintptr_t begin() const { return begin_; }
  uintptr_t end() const {
    uintptr_t last = begin();
    for_each_axis([&](Axis axis) { last += axis.stride * axis.steps; });
    return last + size_of(view_.type);
  }

  Axes axes() const {
    Axes list;
    for_each_axis([&](Axis axis) { list.push_back(axis); });
    return list;
  }

  // The length of the run, from begin(), that holds all the addresses modulo `period`.
  int64_t width_modulo(int64_t period) const {
    int64_t width = size_of(view_.type);
    for_each_axis([&](Axis axis) { width += axis.stride % period * axis.steps; });
    return width;
  }

  bool is_same_as(const Footprint& other) const {
    return begin() == other.begin() && size_of(view_.type) == size_of(other.view_.type) &&
           std::ranges::equal(axes(), other.axes());
  }

 private:
  template <class Visit>
  void for_each_axis(Visit&& visit) const {
    if (extent_.rows > 1) visit({view_.row_stride, extent_.rows - 1});
    if (extent_.columns > 1) visit({view_.col_stride, extent_.columns - 1});
    for (int d = 0; d < batch_.dims.size(); ++d) {
      if (batch_.dims[d] == 1) continue;
      const int64_t stride = view_.batch_strides == nullptr ? 0 : view_.batch_strides[d];
      visit({stride * size_of(view_.type), batch_.dims[d] - 1});
    }
  }

  uintptr_t begin_;
  const View& view_;
  Problem::Extent extent_;
  const Batch& batch_;
};

// For footprints whose spans meet. Blocks of one matrix, as BLAS users pass them, interleave
// without touching; that shows modulo one of the strides.
[[gnu::noinline]] bool interleave(const Footprint& a, const Footprint& b) {
  const auto is_apart_modulo = [&](Footprint::Axis axis) {
    const auto period = static_cast<uintptr_t>(axis.stride);
    if (period == 0) return false;
    const auto gap =
        static_cast<int64_t>((b.begin() % period + period - a.begin() % period) % period);
    return a.width_modulo(axis.stride) <= gap && gap + b.width_modulo(axis.stride) <= axis.stride;
  };
  return std::ranges::any_of(a.axes(), is_apart_modulo) ||
         std::ranges::any_of(b.axes(), is_apart_modulo);
}

void check_members_are_apart(const Footprint& c, const Operand& operand) {
  Footprint::Axes axes = c.axes();
  std::ranges::sort(axes, {}, &Footprint::Axis::stride);
  int64_t last = 0;
  for (const Footprint::Axis& axis : axes) {
    if (axis.stride <= last) {
      fail(GEMM8_INVALID_ARGUMENT, "%s.batch_strides make the results overlap", operand.name);
    }
    last += axis.stride * axis.steps;
  }
}

}  // namespace

void check_operands(const Problem& problem, const Member& member, int64_t rows,
                    const Batch& batch) {
  const Operand& output = problem.operands[kC];
  check_data(member[kC], 1, 1, output.name);
  const Footprint c(address_of(member.data[kC]), output, {rows, problem.n}, batch);
  if (batch.count > 1) check_members_are_apart(c, output);
  const uintptr_t c_end = c.end();

  for (const int slot : problem.callers) {
    const Operand& operand = problem.operands[slot];
    const Problem::Extent extent = problem.extent_of(slot, rows);
    if (extent.rows == 0 || extent.columns == 0) continue;
    check_data(member[slot], 1, 1, operand.name);
    const Footprint other(address_of(member.data[slot]), operand, extent, batch);
    if (other.begin() >= c_end || other.end() <= c.begin()) continue;
    if (!problem.is_factor(slot) && operand.form == Form::matrix && other.is_same_as(c)) continue;
    if (!interleave(c, other)) {
      fail(GEMM8_INVALID_ARGUMENT, "%s overlaps %s", output.name, operand.name);
    }
  }
  if (problem.packed != nullptr) {
    const auto image = address_of(problem.packed->image);
    if (image < c_end && c.begin() < image + problem.packed->image_bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "%s overlaps the packed weights", output.name);
    }
  }
}

void MemberAliasing::add(const Problem& problem, const Member& member, bool is_first) {
  const Batch single;
  const Operand& output = problem.operands[kC];
  const Footprint c(address_of(member.data[kC]), output, {problem.m, problem.n}, single);
  outputs_.push_back({&output, {problem.m, problem.n}, c.begin(), c.end()});
  for (const int slot : problem.callers) {
    const Operand& operand = problem.operands[slot];
    const bool is_shared = operand.form != Form::matrix && operand.batch_strides == nullptr;
    const Problem::Extent extent = problem.extent_of(slot, problem.m);
    if ((is_shared && !is_first) || extent.rows == 0 || extent.columns == 0) continue;
    const Footprint input(address_of(member.data[slot]), operand, extent, single);
    // check_operands has let this through only for the forms that run in place.
    if (input.is_same_as(c)) continue;
    inputs_.push_back({&operand, extent, input.begin(), input.end()});
  }
}

void MemberAliasing::check() {
  const Batch single;
  if (!std::ranges::is_sorted(outputs_, {}, &Matrix::begin)) {
    std::ranges::sort(outputs_, {}, &Matrix::begin);
  }
  uintptr_t longest = 0;
  for (const Matrix& output : outputs_) longest = std::max(longest, output.end - output.begin);
  const auto check_from = [&](auto output, const Matrix& other) {
    for (; output != outputs_.end() && output->begin < other.end; ++output) {
      if (output->end > other.begin &&
          !interleave({output->begin, *output->operand, output->extent, single},
                      {other.begin, *other.operand, other.extent, single})) {
        fail(GEMM8_INVALID_ARGUMENT, "one member's c overlaps another's %s", other.operand->name);
      }
    }
  };
  for (auto output = outputs_.begin(); output != outputs_.end(); ++output) {
    check_from(output + 1, *output);
  }
  for (const Matrix& input : inputs_) {
    const uintptr_t earliest = input.begin - std::min(input.begin, longest);
    check_from(std::ranges::lower_bound(outputs_, earliest, {}, &Matrix::begin), input);
  }
}

}  // namespace gemm8::detail
