// The data and the descriptor of one piece of work to be timed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bench/common/fill.hpp"
#include "gemm8/gemm8.h"
#include "ref/grouped.hpp"

namespace gemm8::bench {

// Memory aligned to a cache line, with every page touched.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size);

  template <typename T = std::byte>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(memory_.get()), size_ / sizeof(T)};
  }
  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  size_t size_ = 0;
};

enum class Kind { kMatmul, kElementwise, kConvolution, kImport };

// All but the first start with a scale and a bias per column.
enum class Fusion { kNone, kBias, kRelu, kResidual, kGeluClip };

struct Work {
  Kind kind = Kind::kMatmul;
  int64_t m = 0;  // of a convolution: the input's height and width,
  int64_t n = 0;  // its output channels
  int64_t k = 0;  // and its input channels
  bool b_by_columns = false;
  int64_t padding = 0;  // elements between the rows of each matrix of a product
  int64_t window = 1;   // these three are a convolution's
  int64_t stride = 1;
  int64_t groups = 1;
  gemm8_type a_type = GEMM8_U8;
  gemm8_type b_type = GEMM8_S8;
  gemm8_type c_type = GEMM8_F32;
  Fusion fusion = Fusion::kBias;
  Fill fill = Fill::full;
  // Grouped ones: a GGUF type, or for an import also nbits, gptq or awq. A and C are then dense
  // f32, and there is no epilogue.
  std::string weights;
};

class Workload {
 public:
  using Desc = std::variant<gemm8_matmul_desc, gemm8_elementwise_desc, gemm8_convolution_desc>;

  explicit Workload(const Work& work);

  [[nodiscard]] const Work& work() const { return work_; }
  // With plain weights.
  [[nodiscard]] const Desc& desc() const { return desc_; }
  [[nodiscard]] const gemm8_matmul_desc& matmul() const { return std::get<0>(desc_); }
  // Of grouped weights, which desc() leaves out. The block is null unless they are a GGUF tensor.
  [[nodiscard]] const gemm8_pack_desc& grouped() const { return grouped_; }
  [[nodiscard]] const ref::GgufBlock* gguf_block() const;
  [[nodiscard]] const Buffer& input() const { return a_; }
  [[nodiscard]] const Buffer& weights() const { return b_; }
  [[nodiscard]] const Buffer& output() const { return c_; }
  // Two for each product of bytes; none for an elementwise pass.
  [[nodiscard]] double operations() const { return operations_; }

 private:
  gemm8_matmul_desc make_matmul();
  gemm8_matmul_desc make_grouped_matmul();
  gemm8_pack_desc make_gguf_tensor();
  gemm8_pack_desc make_four_bit_source();
  gemm8_elementwise_desc make_elementwise();
  gemm8_convolution_desc make_convolution();
  gemm8_operand make_scale(double spread_of_sums);
  gemm8_epilogue make_epilogue(int64_t rows);

  Work work_;
  Buffer a_, b_, c_, scale_, bias_, residual_;
  std::vector<gemm8_post_op> post_ops_;
  double operations_ = 0;
  Desc desc_;
  gemm8_pack_desc grouped_{};
};

// `count` values of u8, s8, s32 or f32. The wide types hold the values that s8 would.
Buffer random_values(int64_t count, gemm8_type type, Fill fill, uint64_t seed);

}  // namespace gemm8::bench
