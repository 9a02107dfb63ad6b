// A decoder's attention over an int8 cache that grows by a token at a time.
//
// A new key is one more column of the packed keys, and a new value one more row of the packed
// values. Nothing is ever packed twice. One object serves one thread.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "handles.hpp"

namespace example {

struct AttentionSizes {
  int64_t heads;     // of keys and values
  int64_t queries;   // that share each of those heads
  int64_t width;     // of a head
  int64_t capacity;  // in tokens
};

// Rows of probabilities, as bytes with a scale for each row.
class Softmax {
 public:
  Softmax(const AttentionSizes& sizes, const gemm8_context& context)
      : sizes_(sizes),
        context_(context),
        factor_(1 / std::sqrt(static_cast<float>(sizes.width))),
        shifts_(sizes.queries),
        scales_(sizes.queries),
        bytes_(sizes.queries * sizes.capacity) {
    context_.num_threads = 1;
  }

  gemm8_matrix bytes() const { return gemm8::row_major(bytes_.data(), sizes_.capacity); }
  gemm8_operand scales() const { return gemm8::per_row(scales_.data()); }

  void operator()(const float* scores, int64_t stride, int64_t length) {
    static constexpr float kStep = 1.0F / 255;
    for (int64_t i = 0; i < sizes_.queries; ++i) {
      shifts_[i] = -factor_ * greatest(scores + i * stride, length);
    }
    const gemm8_post_op exp = gemm8::post_op(GEMM8_OP_EXP);
    gemm8::Elementwise pass(sizes_.queries, length, gemm8::row_major(scores, stride),
                            gemm8::row_major(bytes_.data(), sizes_.capacity));
    pass.scale = gemm8::scalar(&factor_);
    pass.epilogue.bias = gemm8::per_row(shifts_.data());
    pass.epilogue.post_ops = &exp;
    pass.epilogue.post_op_count = 1;
    pass.epilogue.c_scale = gemm8::scalar(&kStep);
    pass.run(context_);
    for (int64_t i = 0; i < sizes_.queries; ++i) {
      const uint8_t* row = &bytes_[i * sizes_.capacity];
      scales_[i] = 1 / static_cast<float>(std::accumulate(row, row + length, 0));
    }
  }

 private:
  // In lanes, which a compiler turns into vectors.
  static float greatest(const float* values, int64_t count) {
    constexpr int kLanes = 32;
    std::array<float, kLanes> most{};
    most.fill(values[0]);
    for (; count >= kLanes; count -= kLanes, values += kLanes) {
#pragma GCC unroll 8
      for (int i = 0; i < kLanes; ++i) most[i] = std::max(values[i], most[i]);
    }
    for (int i = 0; i < count; ++i) most[i] = std::max(values[i], most[i]);
    return *std::max_element(most.begin(), most.end());
  }

  AttentionSizes sizes_;
  gemm8_context context_;
  float factor_;
  std::vector<float> shifts_, scales_;
  std::vector<uint8_t> bytes_;
};

class Attention {
 public:
  // Keys have a scale for each token and head. Values have one for each head and channel, in
  // `value_scales`, which must outlive this.
  Attention(const AttentionSizes& sizes, const float* value_scales,
            const gemm8_context& context = gemm8::Context())
      : sizes_(sizes),
        head_stride_(sizes.queries * sizes.width),
        key_scales_(sizes.heads * sizes.capacity),
        softmax_(sizes, context),
        keys_(describe_scoring(), sizes.heads, context),
        values_(describe_mixing(value_scales), sizes.heads, context),
        scores_(sizes.queries * (sizes.capacity + 16)) {}
  Attention(const Attention&) = delete;
  Attention& operator=(const Attention&) = delete;

  // One token, with `width` bytes and one scale for each head.
  void append(const int8_t* keys, const float* key_scales, const int8_t* values) {
    const int64_t width = sizes_.width;
    for (int64_t head = 0; head < sizes_.heads; ++head) {
      keys_.kernel.pack_b({0, 0, length_, 1, 0, width, 0},
                          gemm8::col_major(keys + head * width, width), keys_.heads[head].data());
      values_.kernel.pack_b({0, 0, 0, width, length_, 1, 0},
                            gemm8::row_major(values + head * width), values_.heads[head].data());
      key_scales_[head * sizes_.capacity + length_] = key_scales[head];
    }
    ++length_;
  }

  // Forgets the tokens after the first `length`, as when a draft is rejected.
  void shorten(int64_t length) { length_ = std::min(length_, length); }

  // Both are heads x queries x width.
  void attend(const float* queries, float* output) {
    keys_.desc.a.data = queries;
    values_.desc.c.data = output;
    keys_.desc.n = values_.desc.k = length_;
    const Worker scoring(keys_.kernel, keys_.desc, keys_.workspace.data());
    const Worker mixing(values_.kernel, values_.desc, values_.workspace.data());
    const int64_t step = keys_.kernel.info().step_n;
    for (int64_t head = 0; head < sizes_.heads; ++head) {
      keys_.multiply(scoring, head, scores_.data());
      softmax_(scores_.data(), (length_ + step - 1) / step * step, length_);
      values_.multiply(mixing, head, nullptr);
    }
  }

 private:
  // The packed keys or values of every head, and the product that reads them.
  struct Cache {
    Cache(const gemm8_matmul_desc& largest, int64_t head_count, const gemm8_context& context)
        : desc(largest),
          kernel(desc, context),
          heads(head_count, Buffer(kernel.info().packed_b_bytes)),
          workspace(kernel.info().workspace_bytes) {}

    void multiply(const Worker& worker, int64_t head, void* sums) {
      worker.run({0, desc.m, 0, desc.n, 0, desc.k, head}, nullptr, heads[head].data(), sums);
    }

    gemm8_matmul_desc desc;
    Kernel kernel;
    std::vector<Buffer> heads;
    Buffer workspace;
  };

  // A batch with a product for each head.
  gemm8_matmul_desc describe(int64_t n, int64_t k, const gemm8_matrix& a,
                             const int64_t* c_stride) const {
    gemm8_matmul_desc desc =
        gemm8::Matmul(sizes_.queries, n, k, a, gemm8::row_major<int8_t>(nullptr),
                      gemm8::row_major<float>(nullptr, 0, c_stride))
            .c_desc();
    desc.batch_rank = 1;
    desc.batch_dims = &sizes_.heads;
    return desc;
  }

  // It has no C, so the scores of every head go to the same small buffer.
  gemm8_matmul_desc describe_scoring() const {
    gemm8_matmul_desc desc = describe(sizes_.capacity, sizes_.width,
                                      gemm8::row_major<float>(nullptr, 0, &head_stride_), nullptr);
    desc.a_quantization = gemm8::symmetric(GEMM8_PER_ROW);
    desc.b_scale = gemm8::per_column(key_scales_.data(), &sizes_.capacity);
    return desc;
  }

  gemm8_matmul_desc describe_mixing(const float* value_scales) const {
    gemm8_matmul_desc desc =
        describe(sizes_.width, sizes_.capacity, softmax_.bytes(), &head_stride_);
    desc.a_scale = softmax_.scales();
    desc.b_scale = gemm8::per_column(value_scales, &sizes_.width);
    return desc;
  }

  AttentionSizes sizes_;
  int64_t head_stride_;  // of the queries and the output
  int64_t length_ = 0;
  std::vector<float> key_scales_;
  Softmax softmax_;
  Cache keys_, values_;
  std::vector<float> scores_;
};

}  // namespace example
