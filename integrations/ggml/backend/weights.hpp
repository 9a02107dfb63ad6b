// A quantized tensor that is packed where it lies.
#pragma once

#include <ggml.h>

#include <cstddef>
#include <gemm8/gemm8.hpp>
#include <span>
#include <vector>

namespace gemm8::ggml {

// Of packed matrices, and so of tensors.
inline constexpr size_t kAlignment = 64;

// Each matrix of the tensor is packed on its own, so that a product can name one expert.
class Weights {
 public:
  // Whether gemm8's buffer holds this tensor packed. It holds any other as ggml lays it out.
  static bool suits(const ggml_tensor& tensor);
  static size_t bytes_for(const ggml_tensor& tensor);
  // Null unless the tensor, or the one that it views, is packed.
  static Weights* behind(const ggml_tensor& tensor);

  // The tensor has its memory, of bytes_for(tensor).
  explicit Weights(const ggml_tensor& tensor);

  // These two take ranges of ggml's own layout.
  void write(size_t offset, std::span<const std::byte> bytes);
  void read(size_t offset, std::span<std::byte> bytes) const;
  void fill(std::byte value);

  const Packed& matrix(int64_t index) const;
  int64_t k() const { return desc_.k; }
  int64_t n() const { return desc_.n; }

 private:
  void pack(size_t index, const std::byte* blocks);
  std::vector<std::byte> unpack(size_t index) const;

  gemm8_pack_desc desc_;  // of one matrix
  std::byte* memory_;
  size_t matrix_bytes_;
  std::vector<Packed> matrices_;  // each is empty until it is written
};

}  // namespace gemm8::ggml
