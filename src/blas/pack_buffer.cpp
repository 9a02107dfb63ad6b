// A pack buffer is a short header, padding up to a 64-byte boundary, and gemm8's packed image.
#include "src/blas/pack_buffer.hpp"

#include <algorithm>
#include <cstring>

namespace gemm8::blas {
namespace {

constexpr size_t kAlignment = 64;
constexpr uint64_t kMagic = 0x73616C62386D6D67;  // "gmm8blas"

struct Header {
  uint64_t magic;
  int32_t label;
  uint32_t padding;
  uint64_t image_bytes;
};

uint32_t padding_after(const std::byte* address) {
  return -reinterpret_cast<uintptr_t>(address) % kAlignment;
}

}  // namespace

size_t pack_buffer_size(int64_t k, int64_t n) {
  size_t most = 0;
  for (const gemm8_type type : {GEMM8_U8, GEMM8_S8}) {
    const gemm8_pack_desc desc{.size = sizeof desc, .k = k, .n = n, .b = {.type = type}};
    size_t bytes = 0;
    throw_on_error(gemm8_pack_size(&desc, &bytes));
    most = std::max(most, bytes);
  }
  return sizeof(Header) + kAlignment + most;
}

void write_pack_buffer(const Packed& packed, int32_t label, void* buffer) {
  std::byte* rest = static_cast<std::byte*>(buffer) + sizeof(Header);
  const Header header{kMagic, label, padding_after(rest), packed.info().bytes};
  throw_on_error(gemm8_packed_serialize(packed.get(), rest + header.padding, header.image_bytes));
  std::memcpy(buffer, &header, sizeof header);
}

Packed open_pack_buffer(const void* buffer, int32_t label) {
  Header header;
  std::memcpy(&header, buffer, sizeof header);
  if (header.magic != kMagic || header.label != label || header.padding >= kAlignment) return {};
  const std::byte* image = static_cast<const std::byte*>(buffer) + sizeof header + header.padding;
  // A buffer that has been moved off its alignment is copied at each use.
  const int32_t borrow = padding_after(image) == 0 ? GEMM8_OPEN_BORROW : 0;
  return Packed::deserialize(image, header.image_bytes, borrow | GEMM8_OPEN_SKIP_CHECKSUM);
}

}  // namespace gemm8::blas
