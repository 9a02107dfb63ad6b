// A server's path: map saved weights, prepare a plan, then run any batch size without allocating.
#include <cstdio>
#include <gemm8/gemm8.hpp>
#include <vector>

int main() try {
  const int64_t max_m = 16, n = 48, k = 100;
  const char* path = "serving_weights.gemm8";

  // Offline. The file is the same on every CPU.
  const std::vector<int8_t> w(k * n, -128);
  const float w_scale = 0.25F;
  gemm8::Packed::pack(k, n, gemm8::row_major(w.data()), gemm8::scalar(&w_scale)).save(path);

  // At start-up.
  const gemm8::Packed weights = gemm8::Packed::load(path);
  std::remove(path);  // the mapping outlives the name
  const std::vector<uint8_t> x(max_m * k, 255);
  std::vector<float> y(max_m * n);
  const gemm8::Plan plan(
      gemm8::Matmul(max_m, gemm8::row_major(x.data()), weights, gemm8::row_major(y.data())));
  std::vector<std::byte> workspace(plan.workspace_size(max_m));
  gemm8::Context context;
  context.workspace = workspace.data();
  context.workspace_size = workspace.size();

  // For each request.
  for (const int64_t m : {1, 7, 16}) {
    plan.run(m, x.data(), y.data(), context);
    std::printf("m = %d: %.0f\n", static_cast<int>(m), y[m * n - 1]);
    if (y[m * n - 1] != 255 * -128 * k * w_scale) return 1;
  }
  return 0;
} catch (const gemm8::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
