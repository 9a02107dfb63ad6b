// A matrix's span runs from its first byte to its last. The check sweeps through memory, and keeps
// the matrices whose spans cover the current address. Blocks that lie side by side in one larger
// matrix all have spans that meet, so those are kept in the order of their columns: by address
// modulo the stride. A new matrix is then compared only with its neighbours.
#include "src/problem/member_aliasing.hpp"

#include <bit>
#include <map>
#include <queue>
#include <tuple>

#include "src/problem/footprint.hpp"

namespace gemm8::detail {
namespace {

const Batch kSingle;

Footprint footprint_of(const PlacedMatrix& matrix) {
  return {matrix.begin, matrix.layout->view, matrix.layout->extent, kSingle};
}

// The matrices whose spans the sweep is in.
class OpenMatrices {
 public:
  void add(const PlacedMatrix& matrix) {
    const MatrixLayout& layout = *matrix.layout;
    const Kind kind{layout.period, std::bit_ceil<uint64_t>(layout.width)};
    const auto group = by_kind_.try_emplace(kind).first;
    endings_.push({matrix.end(), group, group->second.emplace(matrix.begin % kind.period, matrix)});
  }

  // One that may share a byte with `matrix`, or null. Matrices must come in the order of addresses.
  const PlacedMatrix* find_overlap(const PlacedMatrix& matrix) {
    close_before(matrix.begin);
    const Footprint footprint = footprint_of(matrix);
    for (const auto& [kind, by_column] : by_kind_) {
      // Those that reach its columns start in this range, which may wrap around.
      const uint64_t length = kind.most_width + footprint.width_modulo(kind.period);
      const uint64_t period = kind.period;
      const uint64_t first = (matrix.begin % period + period - kind.most_width % period) % period;
      auto other = by_column.lower_bound(first);
      for (size_t left = by_column.size(); left > 0; --left, ++other) {
        if (other == by_column.end()) other = by_column.begin();
        if ((other->first + period - first) % period >= length) break;
        if (!interleave(footprint, footprint_of(other->second))) return &other->second;
      }
    }
    return nullptr;
  }

 private:
  // Widths are rounded up to a power of two, so that one wide matrix widens no other's search.
  struct Kind {
    int64_t period;
    uint64_t most_width;

    auto operator<=>(const Kind&) const = default;
  };
  using ByColumn = std::multimap<uint64_t, PlacedMatrix>;
  struct Ending {
    uintptr_t end;
    std::map<Kind, ByColumn>::iterator group;
    ByColumn::iterator entry;

    bool operator<(const Ending& other) const { return end > other.end; }  // the earliest on top
  };

  void close_before(uintptr_t address) {
    for (; !endings_.empty() && endings_.top().end <= address; endings_.pop()) {
      const Ending& ending = endings_.top();
      ending.group->second.erase(ending.entry);
      if (ending.group->second.empty()) by_kind_.erase(ending.group);
    }
  }

  std::map<Kind, ByColumn> by_kind_;
  std::priority_queue<Ending> endings_;
};

[[noreturn]] void fail_for(const PlacedMatrix& other) {
  fail(GEMM8_INVALID_ARGUMENT, "one member's c overlaps another's %s", other.layout->name);
}

void sort_by_address(std::vector<PlacedMatrix>& matrices) {
  if (!std::ranges::is_sorted(matrices)) std::ranges::sort(matrices);
}

}  // namespace

MatrixLayout::MatrixLayout(const Operand& operand, Problem::Extent size)
    : view{.row_stride = operand.row_stride,
           .col_stride = operand.col_stride,
           .type = operand.type},
      extent(size),
      name(operand.name) {
  const Footprint footprint(0, view, extent, kSingle);
  bytes = static_cast<int64_t>(footprint.end());
  period = 1;
  for (const Footprint::Axis& axis : footprint.axes()) period = std::max(period, axis.stride);
  width = footprint.width_modulo(period);
}

bool MatrixLayout::operator<(const MatrixLayout& other) const {
  const auto key = [](const MatrixLayout& x) {
    return std::tuple(x.extent.rows, x.extent.columns, x.view.row_stride, x.view.col_stride,
                      x.view.type, reinterpret_cast<uintptr_t>(x.name));
  };
  return key(*this) < key(other);
}

void MemberAliasing::add(const Problem& problem, const Member& member) {
  const bool is_first = member.index == 0;
  const auto place = [&](int slot, Problem::Extent extent) {
    if (is_first) layout_of_slot_[slot] = &*layouts_.insert({problem.operands[slot], extent}).first;
    return PlacedMatrix{address_of(member.data[slot]), layout_of_slot_[slot]};
  };
  const PlacedMatrix c = outputs_.emplace_back(place(kC, {problem.m, problem.n}));
  for (const int slot : problem.callers) {
    const Operand& operand = problem.operands[slot];
    const bool is_shared = operand.form != Form::matrix && operand.batch_strides == nullptr;
    const Problem::Extent extent = problem.extent_of(slot, problem.m);
    if ((is_shared && !is_first) || extent.rows == 0 || extent.columns == 0) continue;
    const PlacedMatrix input = place(slot, extent);
    // check_operands has let this through only for the forms that run in place.
    if (input.begin == c.begin && footprint_of(input).is_same_as(footprint_of(c))) continue;
    inputs_.push_back(input);
  }
}

void MemberAliasing::check() {
  if (outputs_.empty()) return;
  sort_by_address(outputs_);
  uintptr_t last_end = 0;
  for (const PlacedMatrix& output : outputs_) last_end = std::max(last_end, output.end());
  std::erase_if(inputs_, [&](const PlacedMatrix& input) {
    return input.begin >= last_end || input.end() <= outputs_.front().begin;
  });
  sort_by_address(inputs_);
  inputs_.erase(std::unique(inputs_.begin(), inputs_.end()), inputs_.end());

  OpenMatrices open_outputs;
  OpenMatrices open_inputs;
  auto output = outputs_.begin();
  auto input = inputs_.begin();
  // Most matrices end before the next begins, and need not be kept.
  const auto next_output = [&] { return output == outputs_.end() ? UINTPTR_MAX : output->begin; };
  const auto next_input = [&] { return input == inputs_.end() ? UINTPTR_MAX : input->begin; };
  while (output != outputs_.end() || input != inputs_.end()) {
    const bool is_input = input != inputs_.end() && input->begin <= next_output();
    const PlacedMatrix& matrix = is_input ? *input++ : *output++;
    if (open_outputs.find_overlap(matrix) != nullptr) fail_for(matrix);
    if (is_input) {
      if (matrix.end() > next_output()) open_inputs.add(matrix);
      continue;
    }
    if (const PlacedMatrix* other = open_inputs.find_overlap(matrix)) fail_for(*other);
    if (matrix.end() > std::min(next_output(), next_input())) open_outputs.add(matrix);
  }
}

}  // namespace gemm8::detail
