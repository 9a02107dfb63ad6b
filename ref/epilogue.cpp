#include "ref/epilogue.hpp"

#include <mutex>
#include <vector>

#include "ref/intervals.hpp"
#include "ref/loops.hpp"

namespace gemm8::ref {
namespace {

constexpr int64_t kElementsPerTask = 1 << 15;
constexpr uint32_t kFixedNan = 0x7FC00000;  // bf16's 0x7FC0 and f16's 0x7E00 widen to it

// The least and greatest value that the result may hold.
struct Stored {
  Segment<double> low;
  Segment<double> high;
};

float to_float(Wide value) {
  const auto narrow = static_cast<int64_t>(value);
  return narrow == value ? static_cast<float>(narrow) : static_cast<float>(value);
}

template <class Round>
void convert_with(const Intervals& x, Stored& stored, const Round& round) {
  vectorized([&, count = x.count, round] {
    for (int64_t j = 0; j < count; ++j) {
      stored.low[j] = round(x.low[j]);
      stored.high[j] = round(x.high[j]);
    }
  });
}

void convert(const Intervals& x, gemm8_type type, Stored& stored) {
  if (type == GEMM8_F32) return convert_with(x, stored, [](float v) { return double{v}; });
  if (type == GEMM8_BF16) return convert_with(x, stored, [](float v) { return round_to_bf16(v); });
  if (type == GEMM8_F16) return convert_with(x, stored, [](float v) { return round_to_f16(v); });
  const auto low = static_cast<double>(lowest(type));
  const auto high = static_cast<double>(highest(type));
  convert_with(x, stored, [=](float v) {
    return clip<double>(std::isnan(v) ? 0 : std::nearbyint(v), low, high);
  });
}

class Checker {
 public:
  Checker(const Source& source, const gemm8_epilogue& epilogue, const gemm8_output& result,
          const Locator& locator)
      : source_(source) {
    const auto own = [&](const Grid& grid) { return grid.from_column(source.first_column); };
    const Grid old_result = own(locator.old_result(result));
    result_ = own(locator.new_result(result));
    offset_ = own(locator.integers(epilogue.offset));
    bias_ = own(locator.floats(epilogue.bias));
    if (epilogue.accumulate != 0) accumulated_ = old_result;
    for (const gemm8_post_op& op : std::span(epilogue.post_ops, epilogue.post_op_count)) {
      Step step{op.op, op.alpha, op.beta, old_result};
      if (op.op != GEMM8_OP_SUM) {
        step.operand = own(locator.floats(op.operand));
        step.operand2 = own(locator.floats(op.operand2));
      } else if (op.operand.type != 0) {
        step.operand.type = op.operand.type;
      }
      steps_.push_back(step);
    }
    if (const Grid scale = own(locator.floats(epilogue.c_scale))) {
      steps_.push_back({.op = GEMM8_OP_DIV, .operand = scale});
    }
    if (const Grid zero_point = own(locator.integers(epilogue.c_zero_point))) {
      steps_.push_back({.op = GEMM8_OP_ROUND});
      steps_.push_back({.op = GEMM8_OP_ADD, .operand = zero_point});
    }
    has_sums_ = source.product != nullptr || is_integer(source.input.type);
    stays_integer_ = has_sums_ && is_integer(result.type) && !source.a_scale && !source.b_scale &&
                     !bias_ && steps_.empty();
  }

  void check_row(int64_t row, Verdict& verdict) const {
    for (int64_t column = 0; column < source_.columns; column += kSegment) {
      Intervals x;
      x.row = row;
      x.column = column;
      x.count = std::min(kSegment, source_.columns - column);
      std::fill_n(x.may_be_nan.begin(), x.count, 0);
      std::fill_n(x.was_clipped.begin(), x.count, 0);
      Stored stored;
      expect(x, stored);
      compare(x, stored, verdict);
    }
  }

 private:
  template <class Use>
  void for_each_sum(const Intervals& x, const Use& use) const {
    const auto input = x.read<int32_t>(source_.input);
    const auto za = x.read<int32_t>(source_.a_zero_point);
    const auto zb = x.read<int32_t>(source_.b_zero_point);
    const auto offset = x.read<int32_t>(offset_);
    const auto old = x.read<int32_t>(accumulated_);
    const Product* product = source_.product;
    for (int64_t j = 0; j < x.count; ++j) {
      const Wide sum = product != nullptr ? product->sum(x.row, x.column + j, za[j], zb[j])
                                          : int64_t{input[j]} - za[j];
      use(j, sum + (int64_t{offset[j]} + old[j]));
    }
  }

  void expect(Intervals& x, Stored& stored) const {
    if (stays_integer_) {
      return for_each_sum(x, [&](int64_t j, Wide sum) {
        const Wide saturated = clip<Wide>(sum, lowest(result_.type), highest(result_.type));
        stored.low[j] = stored.high[j] = static_cast<int32_t>(saturated);
      });
    }
    if (has_sums_) {
      for_each_sum(x, [&](int64_t j, Wide sum) { x.low[j] = to_float(sum); });
    } else {
      source_.input.read(x.row, x.column, x.count, x.low.data());
    }
    const auto sa = x.read<float>(source_.a_scale, 1);
    const auto sb = x.read<float>(source_.b_scale, 1);
    const auto bias = x.read<float>(bias_);
    vectorized([&, count = x.count] {
      for (int64_t j = 0; j < count; ++j) {
        x.high[j] = x.low[j] = std::fma(x.low[j], sa[j] * sb[j], bias[j]);
        x.may_be_nan[j] = std::isnan(x.low[j]) ? 1 : 0;
      }
    });
    for (const Step& step : steps_) apply(step, x);
    convert(x, result_.type, stored);
  }

  void compare(const Intervals& x, const Stored& stored, Verdict& verdict) const {
    const auto got = x.read<double>(result_);
    const auto got_bits = x.read<float>(result_);
    const bool is_float = !is_integer(result_.type);
    const uint32_t nan_bits = is_float ? kFixedNan : 0;
    const double floor = is_float ? -double{kInfinity} : static_cast<double>(lowest(result_.type));
    const double ceiling =
        is_float ? double{kInfinity} : static_cast<double>(highest(result_.type));
    Segment<int32_t> is_right;
    int32_t right = 0;
    int32_t pinned = 0;
    vectorized([&, count = x.count, nan_bits, floor, ceiling] {
      const auto bit = [](bool condition) { return condition ? 1 : 0; };
      int32_t right_here = 0;
      int32_t pinned_here = 0;
      for (int64_t j = 0; j < count; ++j) {
        const double value = got[j];
        is_right[j] = (bit(value >= stored.low[j]) & bit(value <= stored.high[j])) |
                      (x.may_be_nan[j] & bit(std::bit_cast<uint32_t>(got_bits[j]) == nan_bits));
        right_here += is_right[j];
        pinned_here += x.was_clipped[j] | x.may_be_nan[j] | bit(value == 0) | bit(value == floor) |
                       bit(value == ceiling);
      }
      right = right_here;
      pinned = pinned_here;
    });
    verdict.elements += x.count;
    verdict.wrong += x.count - right;
    verdict.pinned += pinned;
    if (right == x.count || verdict.first_wrong) return;
    const int64_t j = std::find(is_right.begin(), is_right.end(), 0) - is_right.begin();
    verdict.first_wrong = {.row = x.row,
                           .column = source_.first_column + x.column + j,
                           .got = got[j],
                           .low = stored.low[j],
                           .high = stored.high[j]};
  }

  const Source& source_;
  Grid result_;
  Grid offset_;
  Grid accumulated_;
  Grid bias_;
  std::vector<Step> steps_;
  bool has_sums_ = false;
  bool stays_integer_ = false;
};

}  // namespace

Verdict check_epilogue(const Source& source, const gemm8_epilogue& epilogue,
                       const gemm8_output& result, const Locator& locator) {
  if (source.columns == 0) return {};
  const Checker checker(source, epilogue, result, locator);
  Verdict total;
  std::mutex mutex;
  const int64_t rows_per_task = kElementsPerTask / (source.columns + 32) + 1;
  parallel_ranges(source.rows, rows_per_task, [&](int64_t begin, int64_t end) {
    Verdict part;
    for (int64_t row = begin; row < end; ++row) checker.check_row(row, part);
    const std::scoped_lock lock(mutex);
    total += part;
  });
  return total;
}

}  // namespace gemm8::ref
