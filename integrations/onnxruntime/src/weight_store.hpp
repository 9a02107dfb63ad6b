// Lays a session's packed weights side by side in huge pages. Most layers are too small for a huge
// page of their own, and a decoder that streams them from small pages waits for the page tables.
#pragma once

#include <cstddef>
#include <gemm8/gemm8.hpp>
#include <memory>

namespace gemm8::ort {

struct StoredWeights {
  std::shared_ptr<void> block;  // it may outlive the store
  Packed packed;
};

class WeightStore {
 public:
  StoredWeights store(const Packed& weights);

 private:
  std::shared_ptr<void> block_;
  void* next_ = nullptr;
  size_t room_ = 0;
};

}  // namespace gemm8::ort
