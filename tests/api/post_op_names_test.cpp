// Each post-op that gemm8.hpp names is the function that its name says.
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

class PostOpNames : public IsaTest {
 protected:
  // After a product that gives every 16th from -8 to 8.
  void expect(const gemm8_post_op& step, const std::function<double(double)>& formula) {
    std::vector<int8_t> b;
    for (int value = INT8_MIN; value <= INT8_MAX; ++value) b.push_back(static_cast<int8_t>(value));
    const uint8_t a = 1;
    const float scale = 1.0F / 16;
    std::vector<float> y(b.size(), kOld);
    Matmul matmul(1, std::ssize(b), 1, row_major(&a), row_major(b.data()), row_major(y.data()));
    matmul.b_scale = scalar(&scale);
    matmul.post_ops = {step};
    matmul.run(context);
    for (size_t j = 0; j < b.size(); ++j) {
      const double x = b[j] / 16.0, expected = formula(x);
      ASSERT_NEAR(y[j], expected, 3e-7 * std::max(1.0, std::fabs(expected)))
          << "op " << step.op << " at " << x;
    }
  }

  static constexpr float kOld = 5;
};
GEMM8_FOR_EACH_ISA(PostOpNames);

TEST_P(PostOpNames, Activations) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto soft = [](double x) { return std::log1p(std::exp(x)); };
  expect(relu(), [](double x) { return std::max(x, 0.0); });
  expect(leaky_relu(0.25F), [](double x) { return std::max(x, x / 4); });
  expect(clip(-1, 2), [](double x) { return std::clamp(x, -1.0, 2.0); });
  expect(gelu_erf(), [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
  expect(gelu_tanh(), [&](double x) {
    return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
  });
  expect(sigmoid(), logistic);
  expect(swish(), [&](double x) { return x * logistic(x); });
  expect(softplus(), soft);
  expect(softplus(0), soft);
  expect(softplus(2), [&](double x) { return soft(2 * x) / 2; });
  expect(softplus(-1), [&](double x) { return std::log(logistic(x)); });
  expect(mish(), [&](double x) { return x * std::tanh(soft(x)); });
}

TEST_P(PostOpNames, Arithmetic) {
  const float two = 2, three = 3;
  expect(add(scalar(&two)), [](double x) { return x + 2; });
  expect(mul(scalar(&three)), [](double x) { return x * 3; });
  expect(scale_shift(scalar(&two), scalar(&three)), [](double x) { return x * 2 + 3; });
  expect(sum(2), [](double x) { return x + 2 * kOld; });
}

}  // namespace
}  // namespace gemm8::test
