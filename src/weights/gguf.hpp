// The quantized tensor types of GGUF files, read and written without loss.
#pragma once

#include "src/weights/packed.hpp"

namespace gemm8::detail {

struct GgufType {
  const char* name;
  uint32_t id;  // ggml's
  int block_bytes;
  GroupFormat format;  // whose span is the block
};

// In any letter case. Fails with a list of the names.
const GgufType& gguf_type_named(const char* name);
// Null if there is none.
const GgufType* gguf_type_with_id(uint32_t id);

// The size of the tensor. The blocks divide k, and the packed weights fit in memory.
inline int64_t gguf_bytes(const GgufType& type, int64_t k, int64_t rows) {
  return k / type.format.span() * type.block_bytes * rows;
}

// 0 for weights from elsewhere.
inline size_t gguf_bytes(const gemm8_packed& packed) {
  const GgufType* type = packed.grouping.gguf;
  return type == nullptr ? 0 : gguf_bytes(*type, packed.k, packed.count * packed.n);
}

// Fills the panels of new weights, whose Grouping names the type.
void import_gguf(const std::byte* tensor, const gemm8_packed& packed);
void export_gguf(const gemm8_packed& packed, std::byte* tensor);

}  // namespace gemm8::detail
