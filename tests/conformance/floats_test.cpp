// Floats through each activation and conversion: the portable kernel against double, and every
// other ISA against the portable kernel, bit for bit.
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <span>

#include "gemm8/gemm8.hpp"
#include "tests/conformance/true_values.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

constexpr double kBound = 3e-7;  // times max(1, |y|)
constexpr double kGeluTanhRelativeBound = 1e-5;
constexpr size_t kChunk = 4096;

struct Worst {
  double error = 0;
  float x = 0;
};

class Sweep {
 public:
  Sweep(const FloatFunction& function, std::vector<gemm8_isa> isas)
      : function_(function), isas_(std::move(isas)) {}

  testing::AssertionResult check(std::span<const float> x) {
    run(x, GEMM8_ISA_PORTABLE, portable_);
    for (const gemm8_isa isa : isas_) {
      auto result = isa == GEMM8_ISA_PORTABLE ? check_values(x) : check_bits(x, isa);
      if (!result) return result;
    }
    return testing::AssertionSuccess();
  }

  void expect_within_bounds() const {
    EXPECT_LE(scaled.error, kBound) << function_.name << " at " << scaled.x;
    EXPECT_LE(relative.error, kGeluTanhRelativeBound) << function_.name << " at " << relative.x;
  }

  Worst scaled;    // over max(1, |y|)
  Worst relative;  // of gelu_tanh, for x >= -5 and a result of normal size

 private:
  using Bytes = std::array<std::byte, kChunk * sizeof(float) + 3>;

  void run(std::span<const float> x, gemm8_isa isa, Bytes& y) const {
    Elementwise pass(1, std::ssize(x), row_major(x.data()), {y.data(), function_.output});
    if (function_.post_op.op != 0) pass.post_ops = {function_.post_op};
    if (function_.c_scale != 0) {
      pass.epilogue.c_scale = scalar(&function_.c_scale);
      pass.epilogue.c_zero_point = scalar(&function_.c_zero_point);
    }
    pass.run(context_for(isa));
  }

  uint32_t bits_at(const Bytes& y, size_t index) const {
    uint32_t bits = 0;
    std::memcpy(&bits, &y[index * size_], sizeof bits);
    return bits & (~0U >> (32 - 8 * size_));
  }

  testing::AssertionResult mismatch(float x, uint32_t got, uint32_t expected) const {
    char text[200];
    std::snprintf(text, sizeof text, "%s(%.9g = 0x%08X) is %.9g = 0x%X, not %.9g = 0x%X",
                  function_.name, x, std::bit_cast<uint32_t>(x), decode(got, function_.output), got,
                  decode(expected, function_.output), expected);
    return testing::AssertionFailure() << text;
  }

  testing::AssertionResult check_bits(std::span<const float> x, gemm8_isa isa) {
    run(x, isa, other_);
    if (std::memcmp(other_.data(), portable_.data(), x.size() * size_) == 0) {
      return testing::AssertionSuccess();
    }
    size_t index = 0;
    while (bits_at(other_, index) == bits_at(portable_, index)) ++index;
    return mismatch(x[index], bits_at(other_, index), bits_at(portable_, index))
           << ": " << gemm8_isa_name(isa) << " against portable";
  }

  // An approximation may overflow just before or after the true value does.
  void measure(float x, double got, double y) {
    constexpr double kOverflow = 0x1p128;
    y = std::min(y, kOverflow);
    const double error = std::fabs(std::min(got, kOverflow) - y);
    const double size = std::fabs(y);
    if (error > scaled.error * std::max(1.0, size)) scaled = {error / std::max(1.0, size), x};
    if (function_.post_op.op == GEMM8_OP_GELU_TANH && x >= -5 && size >= FLT_MIN &&
        error > relative.error * size) {
      relative = {error / size, x};
    }
  }

  testing::AssertionResult check_values(std::span<const float> x) {
    function_.evaluate(x, true_.data());
    const gemm8_type type = function_.output;
    for (size_t index = 0; index < x.size(); ++index) {
      const uint32_t got = bits_at(portable_, index);
      const double y = true_[index];
      const float value = std::bit_cast<float>(got);
      if (function_.is_approximated && std::isfinite(x[index]) && !std::isnan(value)) {
        measure(x[index], value, y);
      } else if (const uint32_t expected = encode(y, type); got != expected) {
        // An activation may give a zero of either sign, and need not reach a finite limit.
        if (function_.post_op.op != 0 && value == 0 && y == 0) continue;
        if (function_.is_approximated && std::fabs(value - y) <= kBound) continue;
        return mismatch(x[index], got, expected);
      }
    }
    return testing::AssertionSuccess();
  }

  const FloatFunction& function_;
  std::vector<gemm8_isa> isas_;
  size_t size_ = size_of(function_.output);
  Bytes portable_{}, other_{};
  std::array<double, kChunk> true_{};
};

// Every exponent with the least and the greatest fractions, and then random floats. Most of those
// are of moderate size, and end in a run of zeros or next to one, which is where ties are.
std::vector<float> sample_floats(size_t count) {
  std::vector<float> values;
  for (uint32_t top = 0; top < 512; ++top) {
    for (const uint32_t fraction : {0, 1, 0x400000, 0x7FFFFF}) {
      values.push_back(std::bit_cast<float>(top << 23 | fraction));
    }
  }
  Random random;
  while (values.size() < count) {
    uint32_t bits = random.bits();
    if (values.size() % 4 != 0) bits = (bits & 0x807FFFFF) | random.between(118, 135) << 23;
    if (values.size() % 3 != 0)
      bits = (bits & ~0U << random.between(0, 22)) + random.between(-1, 1);
    values.push_back(std::bit_cast<float>(bits));
  }
  return values;
}

class Floats : public IsaTest {};
GEMM8_FOR_EACH_ISA(Floats);

TEST_P(Floats, ASampleThroughEachFunction) {
  const std::vector<float> x = sample_floats(kChunk * effort.pick(2, 64, 1024));
  for (const FloatFunction& function : float_functions()) {
    Sweep sweep(function, {isa()});
    for (size_t first = 0; first < x.size() && !HasFailure(); first += kChunk) {
      EXPECT_TRUE(sweep.check(std::span(x).subspan(first, kChunk)));
    }
    sweep.expect_within_bounds();
  }
}

TEST_P(Floats, EveryValueOfTheShortTypesIsReadExactly) {
  std::vector<uint16_t> input(65536);
  std::iota(input.begin(), input.end(), 0);
  std::vector<uint32_t> output(input.size());
  for (const gemm8_type type : {GEMM8_BF16, GEMM8_F16}) {
    Elementwise(256, 256, {input.data(), type}, {output.data(), GEMM8_F32}).run(context);
    for (const uint16_t bits : input) {
      ASSERT_EQ(output[bits], encode(decode(bits, type), GEMM8_F32))
          << name_of(type) << " " << bits;
    }
  }
}

// A kernel looks for NaN in a whole tile at once, so it must find a lone one in any lane.
TEST_P(Floats, ALoneNanIsReplacedWhereverItLies) {
  constexpr int64_t kM = 7, kN = 131;
  const std::vector<int8_t> zeros(kN);
  const Packed weights = Packed::pack(1, kN, row_major(zeros.data()));
  std::vector<float> x(kM * kN, 1);
  std::vector<uint32_t> y(x.size());
  for (const gemm8_type type : kAllTypes) {
    const Elementwise pass(kM, kN, row_major(x.data()), {y.data(), type});
    Matmul product(kM, row_major(zeros.data()), weights, {y.data(), type});
    product.epilogue.bias = row_major(x.data());
    const auto stored = [&](size_t index) {
      uint32_t bits = 0;
      std::memcpy(&bits, reinterpret_cast<const char*>(y.data()) + index * size_of(type),
                  size_of(type));
      return bits;
    };
    for (size_t at = 0; at < x.size(); at += effort.is_least() ? 13 : 1) {
      x[at] = std::bit_cast<float>(0xFFD55555U);
      pass.run(context);
      ASSERT_EQ(stored(at), encode(NAN, type)) << "a pass to " << name_of(type) << ", at " << at;
      product.run(context);
      ASSERT_EQ(stored(at), encode(NAN, type)) << "a product to " << name_of(type) << ", at " << at;
      x[at] = 1;
    }
  }
}

class AllFloats : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(, AllFloats, testing::Range<size_t>(0, float_functions().size()),
                         [](const auto& index) { return float_functions()[index.param].name; });

// All the host's ISAs at once, so that the slow portable kernel runs only once.
TEST_P(AllFloats, OnEveryNativeIsa) {
  if (!effort.full || effort.emulated) GTEST_SKIP() << "2^32 floats need --full and a real CPU";
  const FloatFunction& function = float_functions()[GetParam()];
  Sweep sweep(function, available_isas());
  std::array<float, kChunk> x;
  for (uint64_t first = 0; first < uint64_t{1} << 32; first += kChunk) {
    for (uint32_t index = 0; index < kChunk; ++index) {
      x[index] = std::bit_cast<float>(static_cast<uint32_t>(first) + index);
    }
    ASSERT_TRUE(sweep.check(x));
  }
  sweep.expect_within_bounds();
  for (const auto& [kind, worst] :
       {std::pair{"scaled", sweep.scaled}, {"relative", sweep.relative}}) {
    if (worst.error == 0) continue;
    std::printf("%s: worst %s error %.3g at x = %.9g\n", function.name, kind, worst.error, worst.x);
  }
}

}  // namespace
}  // namespace gemm8::test
