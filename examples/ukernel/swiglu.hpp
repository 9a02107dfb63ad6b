// The feed-forward layer of a Llama-style model: y = (swish(x Gate) * (x Up)) Down.
//
// Each block of x is quantized once for both Gate and Up, and each block of the hidden values is
// multiplied while it is still in the cache. One object serves one thread.
#pragma once

#include <algorithm>

#include "handles.hpp"

namespace example {

class SwiGlu {
 public:
  // The weights must outlive this. A call may have any number of rows; `usual_rows` sizes the
  // blocks.
  SwiGlu(const gemm8::Packed& gate, const gemm8::Packed& up, const gemm8::Packed& down,
         int64_t usual_rows, const gemm8_context& context = gemm8::Context())
      : hidden_stride_(gate.info().n + 16),  // keeps the rows out of each other's cache sets
        hidden_(usual_rows * hidden_stride_),
        swish_(gemm8::swish()),
        times_gate_(gemm8::mul(hidden())),
        gate_(describe(usual_rows, {nullptr, GEMM8_F32, 0, 0, nullptr}, gate, hidden(), &swish_),
              context),
        up_(describe(usual_rows, gate_.desc.a, up, hidden(), &times_gate_), context),
        down_(describe(usual_rows, hidden(), down, {nullptr, GEMM8_F32, 0, 0, nullptr}, nullptr),
              context),
        packed_a_(std::max(gate_.kernel.info().packed_a_bytes, down_.kernel.info().packed_a_bytes)),
        sums_(usual_rows * (std::max(gate_.desc.n, down_.desc.n) + 16)) {}
  SwiGlu(const SwiGlu&) = delete;
  SwiGlu& operator=(const SwiGlu&) = delete;

  void operator()(int64_t m, const float* x, float* y) {
    for_each_part(m, gate_.kernel.info().block_m, 1, [&](int64_t row, int64_t rows) {
      gate_.desc.m = up_.desc.m = down_.desc.m = rows;
      gate_.desc.a.data = x + row * gate_.desc.k;
      down_.desc.c.data = y + row * down_.desc.n;
      find_hidden_values(rows);
      project_down(rows);
    });
  }

 private:
  struct Projection {
    Projection(const gemm8_matmul_desc& largest, const gemm8_context& context)
        : desc(largest), kernel(desc, context), workspace(kernel.info().workspace_bytes) {}
    Worker begin() { return {kernel, desc, workspace.data()}; }

    gemm8_matmul_desc desc;
    Kernel kernel;
    Buffer workspace;
  };

  static gemm8_matmul_desc describe(int64_t m, const gemm8_matrix& a, const gemm8::Packed& weights,
                                    const gemm8_output& c, const gemm8_post_op* post_op) {
    gemm8_matmul_desc desc = gemm8::Matmul(m, a, weights, c).c_desc();
    desc.a_quantization = gemm8::symmetric(GEMM8_PER_ROW);
    desc.epilogue.post_ops = post_op;
    desc.epilogue.post_op_count = post_op != nullptr ? 1 : 0;
    return desc;
  }

  // Calls visit(first, count) for even parts of about `most`, which start at multiples of `step`.
  template <class Visit>
  static void for_each_part(int64_t total, int64_t most, int64_t step, Visit&& visit) {
    const int64_t size = (total - 1) / ((total - 1) / most + 1) / step * step + step;
    for (int64_t first = 0; first < total; first += size)
      visit(first, std::min(size, total - first));
  }

  gemm8::Strided<float> hidden() { return gemm8::row_major(hidden_.data(), hidden_stride_); }

  // One block of C, over all of K.
  void multiply(const Projection& projection, const Worker& worker, gemm8_block block) {
    const gemm8_ukernel_info& info = projection.kernel.info();
    for_each_part(projection.desc.k, info.block_k, info.step_k, [&](int64_t first, int64_t depth) {
      block.first_k = first;
      block.depth = depth;
      worker.run(block, packed_a_.data(), nullptr, sums_.data());
    });
  }

  void find_hidden_values(int64_t rows) {
    constexpr int64_t kValuesInCache = 32 << 10;
    const Worker gate = gate_.begin(), up = up_.begin();
    gate.pack_a({0, rows, 0, 0, 0, 0, 0}, packed_a_.data());
    for_each_part(gate_.desc.n, kValuesInCache / rows + 1, gate_.kernel.info().tile_n,
                  [&](int64_t column, int64_t columns) {
                    multiply(gate_, gate, {0, rows, column, columns, 0, 0, 0});
                    multiply(up_, up, {0, rows, column, columns, 0, 0, 0});
                  });
  }

  void project_down(int64_t all_rows) {
    const gemm8_ukernel_info& info = down_.kernel.info();
    const Worker down = down_.begin();
    for_each_part(all_rows, info.block_m, info.tile_m, [&](int64_t row, int64_t rows) {
      down.pack_a({row, rows, 0, 0, 0, 0, 0}, packed_a_.data());
      for_each_part(down_.desc.n, info.block_n, info.tile_n, [&](int64_t column, int64_t columns) {
        multiply(down_, down, {row, rows, column, columns, 0, 0, 0});
      });
    });
  }

  int64_t hidden_stride_;
  std::vector<float> hidden_;
  gemm8_post_op swish_, times_gate_;
  Projection gate_, up_, down_;
  Buffer packed_a_;
  std::vector<int32_t> sums_;
};

}  // namespace example
