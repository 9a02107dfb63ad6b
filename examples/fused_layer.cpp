// A whole layer in one call, floats in and out: y = gelu(x W + bias) + residual.
#include <cmath>
#include <cstdio>
#include <gemm8/gemm8.hpp>
#include <vector>

int main() try {
  const int64_t m = 8, n = 96, k = 64;
  std::vector<float> x(m * k, 0.5F), w(k * n, 0.0625F), bias(n, -1), residual(m * n, 2), y(m * n);

  // Once: quantize the weights, with a scale for each column, and pack them with their bias.
  const auto weights =
      gemm8::Packed::quantize(k, n, gemm8::row_major(w.data()), gemm8::symmetric(GEMM8_PER_COLUMN),
                              gemm8::per_column(bias.data()));

  // For each input: x is quantized row by row inside the call.
  gemm8::Matmul layer(m, gemm8::row_major(x.data()), weights, gemm8::row_major(y.data()));
  layer.a_quantization = gemm8::asymmetric(GEMM8_PER_ROW);
  layer.post_ops = {gemm8::gelu_erf(), gemm8::add(gemm8::row_major(residual.data()))};
  layer.run();

  const double expected = 0.5 * (1 + std::erf(1 / std::sqrt(2.0))) + 2;  // x W + bias is 1
  std::printf("y = %.5f; in real numbers, %.5f\n", y.back(), expected);
  return std::abs(y.back() - expected) < 1e-5 ? 0 : 1;
} catch (const gemm8::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
