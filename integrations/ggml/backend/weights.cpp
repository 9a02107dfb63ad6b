#include "weights.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <string>

namespace gemm8::ggml {
namespace {

// Empty for a type that gemm8 does not read. The two libraries' names differ only in case.
const std::string& gguf_name(ggml_type type) {
  static const auto names = [] {
    std::array<std::string, GGML_TYPE_COUNT> known;
    for (size_t i = 0; i < known.size(); ++i) {
      if (!ggml_is_quantized(static_cast<ggml_type>(i))) continue;
      std::string name = ggml_type_name(static_cast<ggml_type>(i));
      for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
      int64_t weights = 0;
      size_t bytes = 0;
      if (gemm8_gguf_block(name.c_str(), &weights, &bytes) == GEMM8_OK) known[i] = name;
    }
    return known;
  }();
  return names.at(type);
}

int64_t matrix_count(const ggml_tensor& tensor) { return tensor.ne[2] * tensor.ne[3]; }

gemm8_pack_desc describe_matrix(const ggml_tensor& tensor) {
  gemm8_pack_desc desc = Sized<gemm8_pack_desc>();
  desc.k = tensor.ne[0];
  desc.n = tensor.ne[1];
  desc.gguf_type = gguf_name(tensor.type).c_str();
  desc.gguf_bytes = ggml_row_size(tensor.type, desc.k) * desc.n;
  return desc;
}

size_t aligned_size(const gemm8_pack_desc& desc) {
  size_t bytes = 0;
  throw_on_error(gemm8_pack_size(&desc, &bytes));
  return GGML_PAD(bytes, kAlignment);
}

// Calls visit(matrix, offset in that matrix, part) for the part of `bytes` in each matrix.
template <class Byte, class Visit>
void for_each_part(size_t matrix_size, size_t offset, std::span<Byte> bytes, Visit&& visit) {
  while (!bytes.empty()) {
    const size_t start = offset % matrix_size;
    const size_t size = std::min(bytes.size(), matrix_size - start);
    visit(offset / matrix_size, start, bytes.first(size));
    offset += size;
    bytes = bytes.subspan(size);
  }
}

}  // namespace

bool Weights::suits(const ggml_tensor& tensor) {
  return !gguf_name(tensor.type).empty() && tensor.op == GGML_OP_NONE &&
         tensor.view_src == nullptr && ggml_is_contiguous(&tensor) && !ggml_is_empty(&tensor) &&
         std::max(tensor.ne[0], tensor.ne[1]) <= GEMM8_MAX_DIMENSION;
}

size_t Weights::bytes_for(const ggml_tensor& tensor) {
  return std::max(ggml_nbytes(&tensor),
                  aligned_size(describe_matrix(tensor)) * matrix_count(tensor));
}

Weights* Weights::behind(const ggml_tensor& tensor) {
  return static_cast<Weights*>(tensor.view_src != nullptr ? tensor.view_src->extra : tensor.extra);
}

Weights::Weights(const ggml_tensor& tensor)
    : desc_(describe_matrix(tensor)),
      memory_(static_cast<std::byte*>(tensor.data)),
      matrix_bytes_(aligned_size(desc_)),
      matrices_(matrix_count(tensor)) {}

void Weights::write(size_t offset, std::span<const std::byte> bytes) {
  for_each_part(desc_.gguf_bytes, offset, bytes, [&](size_t index, size_t start, auto part) {
    if (part.size() == desc_.gguf_bytes) return pack(index, part.data());
    std::vector<std::byte> blocks = unpack(index);
    std::ranges::copy(part, blocks.data() + start);
    pack(index, blocks.data());
  });
}

void Weights::read(size_t offset, std::span<std::byte> bytes) const {
  for_each_part(desc_.gguf_bytes, offset, bytes, [&](size_t index, size_t start, auto part) {
    std::copy_n(unpack(index).data() + start, part.size(), part.data());
  });
}

void Weights::fill(std::byte value) {
  const std::vector<std::byte> blocks(desc_.gguf_bytes, value);
  for (size_t index = 0; index < matrices_.size(); ++index) pack(index, blocks.data());
}

const Packed& Weights::matrix(int64_t index) const {
  const Packed& packed = matrices_[index];
  if (packed.get() == nullptr) throw std::logic_error("its weights were never set");
  return packed;
}

void Weights::pack(size_t index, const std::byte* blocks) {
  gemm8_pack_desc desc = desc_;
  desc.b.data = blocks;
  matrices_[index] = Packed::pack_into(desc, memory_ + index * matrix_bytes_, matrix_bytes_);
}

std::vector<std::byte> Weights::unpack(size_t index) const {
  const Packed& packed = matrices_[index];
  return packed.get() != nullptr ? packed.unpack_gguf() : std::vector<std::byte>(desc_.gguf_bytes);
}

}  // namespace gemm8::ggml
