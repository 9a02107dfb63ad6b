// The examples against the oracle. Plain calls give the values in between, which it checks too.
#include <algorithm>

#include "examples/ukernel/attention.hpp"
#include "examples/ukernel/swiglu.hpp"
#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/oracle.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

class Examples : public IsaTest {
 protected:
  Random random;
};
GEMM8_FOR_EACH_ISA(Examples);

struct Layer {
  Layer(int64_t rows, int64_t columns, Random& random)
      : k(rows),
        n(columns),
        bytes(random.bytes<int8_t>(k * n)),
        scales(random.reals(n, 1e-3F, 2e-3F)),
        packed(Packed::pack(k, n, row_major(bytes.data()), per_column(scales.data()))) {}

  Matmul describe(int64_t m, const float* x, float* y) const {
    Matmul matmul(m, n, k, row_major(x), row_major(bytes.data()), row_major(y));
    matmul.a_quantization = symmetric(GEMM8_PER_ROW);
    matmul.b_scale = per_column(scales.data());
    return matmul;
  }

  int64_t k, n;
  std::vector<int8_t> bytes;
  std::vector<float> scales;
  Packed packed;
};

TEST_P(Examples, SwiGlu) {
  constexpr int64_t kWidth = 150, kHidden = 600;
  const Layer gate(kWidth, kHidden, random), up(kWidth, kHidden, random),
      down(kHidden, kWidth, random);
  for (const gemm8_context& caches : {with_tiny_caches(context), context}) {
    example::SwiGlu layer(gate.packed, up.packed, down.packed, 70, caches);
    for (const int64_t m : {effort.pick(9, 151, 151), effort.pick(2, 70, 70), 1}) {
      const std::vector<float> x = random.reals(m * kWidth, -2, 2);
      std::vector<float> gated(m * kHidden), hidden(m * kHidden), y(m * kWidth);
      Matmul first = gate.describe(m, x.data(), gated.data());
      Matmul second = up.describe(m, x.data(), hidden.data());
      first.post_ops = {swish()};
      second.post_ops = {mul(row_major(gated.data()))};
      for (const Matmul& step : {first, second}) {
        step.run(context);
        ASSERT_TRUE(oracle_accepts(step.c_desc()));
      }
      layer(m, x.data(), y.data());
      EXPECT_TRUE(oracle_accepts(down.describe(m, hidden.data(), y.data()).c_desc())) << m;
    }
    if (effort.is_least()) break;
  }
}

TEST_P(Examples, AttentionOverAGrowingCache) {
  const example::AttentionSizes sizes{2, 9, 40, effort.pick(6, 140, 140)};
  const auto [heads, queries, width, capacity] = sizes;
  const int64_t token = heads * width;
  const std::vector<float> value_scales = random.reals(token, 0.01F, 0.02F);
  example::Attention attention(sizes, value_scales.data(), context);
  example::Softmax softmax(sizes, context);
  std::vector<int8_t> keys(capacity * token), values(keys.size());
  std::vector<float> key_scales(heads * capacity), scores(queries * capacity),
      output(queries * token);

  for (int64_t step = 1, length = 0; length < capacity; ++step) {
    if (step % 5 == 0) attention.shorten(length -= 2);
    const std::vector<float> q = random.reals(queries * token, -1, 1),
                             scales = random.reals(heads, 0.02F, 0.04F);
    std::ranges::copy(random.bytes<int8_t>(token), &keys[length * token]);
    std::ranges::copy(random.bytes<int8_t>(token), &values[length * token]);
    attention.append(&keys[length * token], scales.data(), &values[length * token]);
    attention.attend(q.data(), output.data());
    ++length;
    for (int64_t head = 0; head < heads; ++head) {
      key_scales[head * capacity + length - 1] = scales[head];
      Matmul scoring(queries, length, width, row_major(&q[head * queries * width]),
                     col_major(&keys[head * width], token), row_major(scores.data()));
      scoring.a_quantization = symmetric(GEMM8_PER_ROW);
      scoring.b_scale = per_column(&key_scales[head * capacity]);
      scoring.run(context);
      ASSERT_TRUE(oracle_accepts(scoring.c_desc()));
      softmax(scores.data(), length, length);
      Matmul mixing(queries, width, length, softmax.bytes(),
                    row_major(&values[head * width], token),
                    row_major(&output[head * queries * width]));
      mixing.a_scale = softmax.scales();
      mixing.b_scale = per_column(&value_scales[head * width]);
      ASSERT_TRUE(oracle_accepts(mixing.c_desc())) << "head " << head << ", length " << length;
    }
  }
}

TEST_P(Examples, TheSoftmaxIsNearTheRealOne) {
  constexpr int64_t kLength = 75;
  example::Softmax softmax({1, 1, 4, kLength}, context);
  for (const int64_t peak : {3, 70}) {
    std::vector<float> scores = random.reals(kLength, 500, 504);
    scores[peak] = 506;
    softmax(scores.data(), kLength, kLength);
    double total = 0;
    for (const float score : scores) total += std::exp((score - 506.0) / 2);
    const float scale = *static_cast<const float*>(softmax.scales().data);
    for (int64_t j = 0; j < kLength; ++j) {
      const float got =
          scale * static_cast<float>(static_cast<const uint8_t*>(softmax.bytes().data)[j]);
      EXPECT_NEAR(got * total, std::exp((scores[j] - 506.0) / 2), 1.0 / 255) << j;
    }
  }
}

}  // namespace
}  // namespace gemm8::test
