#include "weight_store.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace gemm8::ort {
namespace {

constexpr size_t kImageAlignment = 64;
constexpr size_t kHugePageBytes = size_t{2} << 20;
// Only the pages that are written take memory.
constexpr size_t kLeastBlockBytes = size_t{64} << 20;

std::shared_ptr<void> map_block(size_t bytes) {
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);  // where the system refuses, small pages do
  return {block, [bytes](void* start) { munmap(start, bytes); }};
}

}  // namespace

StoredWeights WeightStore::store(const Packed& weights) {
  const size_t bytes = weights.info().bytes;
  if (!std::align(kImageAlignment, bytes, next_, room_)) {
    const size_t block_bytes = std::max(bytes + kHugePageBytes, kLeastBlockBytes);
    block_ = map_block(block_bytes);
    next_ = block_.get();
    room_ = block_bytes;
    std::align(kHugePageBytes, bytes, next_, room_);
  }
  void* const image = next_;
  next_ = static_cast<std::byte*>(image) + bytes;
  room_ -= bytes;
  throw_on_error(gemm8_packed_serialize(weights.get(), image, bytes));
  return {block_, Packed::deserialize(image, bytes, GEMM8_OPEN_BORROW | GEMM8_OPEN_SKIP_CHECKSUM)};
}

}  // namespace gemm8::ort
