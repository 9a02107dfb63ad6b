// Which bytes an operand covers, and whether two operands can share one.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

inline uintptr_t address_of(const std::byte* data) { return reinterpret_cast<uintptr_t>(data); }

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
[[gnu::noinline]] inline bool interleave(const Footprint& a, const Footprint& b) {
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

}  // namespace gemm8::detail
