// One run of a fused node: its tensors, and the calls of gemm8 that make them.
#pragma once

#include <vector>

#include "dynamic_range.hpp"
#include "layer.hpp"

namespace gemm8::ort {

// Where a run gets its memory.
class Memory {
 public:
  virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;
  // The host's buffer for a value that leaves the fused node; null for any other.
  virtual void* output(int value, const Shape& shape) = 0;

 protected:
  ~Memory() = default;
};

class Run {
 public:
  Run(size_t value_count, Memory& memory, const Context& context)
      : values_(value_count), memory_(memory), context_(context) {}

  void set(int value, Tensor tensor) { values_[value].tensor = std::move(tensor); }
  void release(int value) { values_[value] = {}; }
  void run(const Layer& layer, const Packed& weights);

 private:
  struct Slot {
    Tensor tensor;
    // Once a dynamic layer has quantized it. Others that read it do not do so again.
    std::optional<DynamicRange> range;
    Tensor bytes;
  };

  const Tensor& tensor(const Operand& operand) const {
    return operand.value < 0 ? operand.constant : values_[operand.value].tensor;
  }
  gemm8_operand scalar_operand(const Operand& operand) const;
  Tensor allocate(gemm8_type type, const Shape& shape, Layout layout);
  Tensor in_layout(const Tensor& source, Layout layout);
  Tensor expanded(const Tensor& source, const Shape& shape, Layout layout);
  void quantize(Slot& slot);
  void multiply(const Layer& layer, const Packed& weights, gemm8_epilogue epilogue,
                const Tensor& result);
  Tensor compute(const Layer& layer, const Packed& weights);

  std::vector<Slot> values_;
  Memory& memory_;
  const Context& context_;
};

}  // namespace gemm8::ort
