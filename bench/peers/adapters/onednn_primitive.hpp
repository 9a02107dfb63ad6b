// Collects the attributes and arguments of one oneDNN primitive from gemm8's operands.
#pragma once

#include <functional>
#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <utility>
#include <vector>

#include "bench/peers/adapters/call.hpp"

namespace gemm8::peers::onednn {

const dnnl::engine& engine();
dnnl::memory::data_type data_type(gemm8_type type, gemm8_type fallback = GEMM8_F32);

class PrimitiveBuilder {
 public:
  // How an operand lies against the primitive's output.
  using Describe = std::function<dnnl::memory::desc(const gemm8_operand&)>;

  PrimitiveBuilder(Describe describe, int threads);

  [[nodiscard]] const dnnl::primitive_attr& attributes() const { return attributes_; }

  void bind(int argument, const dnnl::memory::desc& layout, const void* data);
  // Binds a copy of the weights in the layout `wanted`, if that is another.
  void bind_weights(const dnnl::memory::desc& layout, const void* data,
                    const dnnl::memory::desc& wanted);
  // `vector_mask` names the dimensions of the argument along which a vector runs. By default
  // they are those of the output.
  void quantize(int argument, const gemm8_operand& scale, const gemm8_operand& zero_point,
                int vector_mask = 0);
  // A row-major matrix of scales, one for each block of `group` elements.
  void scale_groups(int argument, const dnnl::memory::dims& group, std::span<const float> scales);
  // Lets integer weights meet a float source.
  void decompress_weights();
  // All of it but the bias, which each primitive takes in its own way.
  void append(const gemm8_epilogue& epilogue);
  void append(dnnl::algorithm binary, const gemm8_operand& operand);

  Call finish(const dnnl::primitive_desc& description) &&;

 private:
  void append(const gemm8_post_op& op);

  Describe describe_;
  int threads_;
  dnnl::primitive_attr attributes_;
  dnnl::post_ops post_ops_;
  std::vector<std::pair<int, dnnl::memory>> arguments_;
};

}  // namespace gemm8::peers::onednn
