#include "src/execute/wide.hpp"

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/execute/input.hpp"
#include "src/execute/weights.hpp"
#include "src/execute/zero_point_terms.hpp"
#include "src/kernels/byte_rows.hpp"
#include "src/kernels/portable/epilogue.hpp"
#include "src/kernels/portable/product.hpp"
#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {
namespace {

using Wide = __int128_t;

// For a family that subtracts a zero point itself, in 16 bits.
constexpr int32_t kMaxWidenedZeroPoint = INT16_MAX - 255;

struct Interval {
  int64_t least = 0, most = 0;

  int64_t magnitude() const { return std::max(-least, most); }
  Interval operator-(const Interval& other) const {
    return {least - other.most, most - other.least};
  }
};

Interval interval_of(Type type) {
  return type == Type::u8 ? Interval{0, 255} : Interval{-128, 127};
}

template <class T>
Interval scan(View values, int64_t rows, int64_t columns) {
  if (columns == 1 || (rows > 1 && values.row_stride < values.col_stride)) {
    std::swap(values.row_stride, values.col_stride);
    std::swap(rows, columns);
  }
  return vectorized([&] {
    T least = load<T>(values.data), most = least;
    const auto scan_row = [&](const std::byte* row, int64_t stride) {
      for (int64_t j = 0; j < columns; ++j) {
        least = std::min(least, load<T>(row + j * stride));
        most = std::max(most, load<T>(row + j * stride));
      }
    };
    for (int64_t i = 0; i < rows; ++i) {
      values.has_contiguous_rows() ? scan_row(values.at(i, 0), sizeof(T))
                                   : scan_row(values.at(i, 0), values.col_stride);
    }
    return Interval{least, most};
  });
}

Interval interval_of(const View& operand, const Region& region) {
  if (!operand) return {};
  const View values = operand.from(region.row, region.column);
  if (operand.form == Form::scalar) {
    const int32_t value = load_integer(values.data, values.type);
    return {value, value};
  }
  const int64_t rows = operand.form == Form::column ? 1 : region.rows;
  const int64_t columns = operand.form == Form::row ? 1 : region.columns;
  if (operand.type == Type::s32) return scan<int32_t>(values, rows, columns);
  return operand.type == Type::u8 ? scan<uint8_t>(values, rows, columns)
                                  : scan<int8_t>(values, rows, columns);
}

int64_t value_at(const View& operand, int64_t row, int64_t column) {
  return operand ? load_integer(operand.at(row, column), operand.type) : 0;
}

int32_t weight_at(const Panels& panels, Type type, int64_t k, int64_t column) {
  return load_integer(panels.data + column / kPanelColumns * panels.stride +
                          k / kQuad * kLineBytes + column % kPanelColumns * kQuad + k % kQuad,
                      type);
}

// Works on blocks of up to Schedule::chunk_rows x kStripColumns.
class WideRun {
 public:
  WideRun(const Job& job, const Member& member, Scratch scratch)
      : job_(job),
        member_(member),
        scratch_(scratch),
        packing_(scratch.at(job.scratch.wide)),
        sums_(scratch.at<Wide>(job.scratch.wide + int64_t{kStripColumns} * kWideDepth)) {}

  void run(const Region& region) {
    const Problem& problem = job_.problem;
    std::optional<Input> input;
    if (problem.kind != Kind::elementwise) {
      input.emplace(job_, member_, scratch_, InputRoom::in_scratch(job_, scratch_));
    }
    const int64_t height = std::min(job_.schedule.chunk_rows, job_.schedule.blocks.m);
    const int64_t most_depth = std::min<int64_t>(job_.schedule.blocks.k, kWideDepth);
    for (int64_t i = 0; i < region.rows; i += height) {
      block_.row = region.row + i;
      block_.rows = std::min(height, region.rows - i);
      if (input) input->start_rows(block_.row, block_.rows);
      for (int64_t j = 0; j < region.columns; j += kStripColumns) {
        block_.column = region.column + j;
        block_.columns = std::min<int64_t>(kStripColumns, region.columns - j);
        start_sums();
        for (int64_t first = 0; input && first < problem.k; first += most_depth) {
          const WeightRange range{block_.column, block_.columns, first,
                                  std::min(most_depth, problem.k - first)};
          const Panels panels = find_panels(job_, member_, range, packing_, nullptr);
          problem.kind == Kind::depthwise ? add_taps(*input, panels, range)
                                          : add_products(*input, panels, range);
        }
        finish(input);
      }
    }
  }

 private:
  template <class Visit>
  void for_each_sum(Visit&& visit) {
    for (int64_t i = 0; i < block_.rows; ++i) {
      for (int64_t j = 0; j < block_.columns; ++j) visit(sums_[i * kStripColumns + j], i, j);
    }
  }

  int64_t value(Slot slot, int64_t i, int64_t j) const {
    return value_at(member_[slot], block_.row + i, block_.column + j);
  }

  void start_sums() {
    const Problem& problem = job_.problem;
    if (problem.has_zero_point_terms) {
      find_zero_point_terms(job_, member_, block_, scratch_, sums_, kStripColumns);
    }
    for_each_sum([&](Wide& sum, int64_t i, int64_t j) {
      if (!problem.has_zero_point_terms) sum = 0;
      sum += value(kOffset, i, j) + (problem.accumulates ? value(kC, i, j) : 0);
      if (problem.kind == Kind::elementwise) sum += value(kA, i, j) - value(kAZeroPoint, i, j);
    });
  }

  // Within kWideDepth, the sums of the bytes as they are fit 32 bits.
  void add_products(const Input& input, const Panels& panels, const WeightRange& range) {
    const auto dot = [&](const std::byte* row, Type type) {
      Lanes sums{};
      for (int64_t j = 0; j < range.columns; j += kPanelColumns) {
        add_panel_products(row, type, panels.data + j / kPanelColumns * panels.stride,
                           member_[kB].type, range.depth, sums.bits + j);
      }
      return std::bit_cast<std::array<int32_t, Lanes::kCount>>(sums);
    };
    std::array<std::byte, kWideDepth> ones{};
    ones.fill(std::byte{1});
    const auto column_sums = dot(ones.data(), Type::u8);
    const View a = input.bytes(0, block_.rows, range.first, range.depth);
    for (int64_t i = 0; i < block_.rows; ++i) {
      const int64_t za = input.zero_point(i);
      int32_t row_sum = 0;
      add_row_sums({a.from(i, 0), 1, range.depth}, &row_sum);
      const auto products = dot(a.at(i, 0), a.type);
      for (int64_t j = 0; j < range.columns; ++j) {
        sums_[i * kStripColumns + j] += products[j] - za * column_sums[j] -
                                        Wide{row_sum - range.depth * za} * value(kBZeroPoint, i, j);
      }
    }
  }

  void add_taps(const Input& input, const Panels& panels, const WeightRange& range) {
    const View image = input.whole();
    PatchWalk walk(*job_.problem.patches, image, block_.row);
    for (int64_t i = 0; i < block_.rows; ++i, walk.advance(1)) {
      for (int64_t tap = 0; tap < range.depth; ++tap) {
        // Padding stands for the zero point, so it adds nothing.
        if (walk.is_padding(range.first + tap)) continue;
        const std::byte* pixel = walk.pixel(range.first + tap);
        for (int64_t j = 0; j < range.columns; ++j) {
          const Wide a = load_integer(pixel + range.column + j, image.type);
          sums_[i * kStripColumns + j] +=
              (a - input.zero_point(i)) *
              (weight_at(panels, member_[kB].type, tap, j) - value(kBZeroPoint, i, j));
        }
      }
    }
  }

  void finish(const std::optional<Input>& input) {
    const Program& program = job_.problem.program;
    const auto steps = program.steps();
    const auto first_step =
        std::ranges::find_if(steps, [](const Step& step) { return reads_float(step.op); });
    std::array<OperandArg, kMaxOperands> operands{};
    for (const int slot : job_.problem.in_epilogue) {
      operands[slot] = operand_arg(member_[slot].from(block_.row, block_.column));
    }
    if (input) input->bind(operands.data());
    for (int64_t i = 0; i < block_.rows; ++i) {
      Lanes x{};
      for (int64_t j = 0; j < block_.columns; ++j) {
        const Wide sum = sums_[i * kStripColumns + j];
        x.bits[j] = program.ends_as_integer()
                        ? static_cast<uint32_t>(std::clamp<Wide>(sum, INT32_MIN, INT32_MAX))
                        : std::bit_cast<uint32_t>(static_cast<float>(sum));
      }
      finish_lanes(program, static_cast<int>(first_step - steps.begin()), operands.data(),
                   {i, 0, static_cast<int>(block_.columns)}, x);
    }
  }

  const Job& job_;
  const Member& member_;
  Scratch scratch_;
  std::byte* packing_;
  Wide* sums_;
  Region block_{};
};

}  // namespace

bool needs_wide_sums(const Job& job, const Member& member, const Region& region) {
  const Problem& problem = job.problem;

  const Type a_type = problem.a_quantization.type;
  const Region of_za = problem.patches ? Region{0, 1, 0, problem.patches->channels} : region;
  const Interval za = problem.a_quantization.range == GEMM8_RANGE_ASYMMETRIC
                          ? interval_of(a_type)
                          : interval_of(member[kAZeroPoint], of_za);
  const Interval a = a_type == Type::s32 ? interval_of(member[kA], region) : interval_of(a_type);
  Wide bound = (a - za).magnitude();
  if (problem.kind != Kind::elementwise) {
    const Interval zb = interval_of(member[kBZeroPoint], region);
    const Corrections& corrections = job.schedule.family->corrections;
    // A depthwise kernel applies za to its sums, in 32 bits.
    const bool widens_za = corrections.subtracts_a_zero_point && problem.kind == Kind::product &&
                           !problem.has_zero_point_terms;
    if ((corrections.subtracts_b_zero_point && zb.magnitude() > kMaxWidenedZeroPoint) ||
        (widens_za && za.magnitude() > kMaxWidenedZeroPoint)) {
      return true;
    }
    const int64_t terms = problem.k / (problem.patches ? problem.patches->parts : 1);
    bound *= Wide{terms} * (interval_of(member[kB].type) - zb).magnitude();
  }
  bound += interval_of(member[kOffset], region).magnitude();
  if (problem.accumulates) bound += interval_of(member[kC], region).magnitude();
  return bound > INT32_MAX;
}

void run_wide(const Job& job, const Member& member, const Region& region, Scratch scratch) {
  WideRun(job, member, scratch).run(region);
}

}  // namespace gemm8::detail
