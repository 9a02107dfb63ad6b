#include "buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "errors.hpp"
#include "weights.hpp"

namespace gemm8::ggml {
namespace {

using Memory = std::unique_ptr<void, decltype(&std::free)>;

// Each token reads all the weights, which is faster from huge pages. Null if there is no room.
Memory allocate_memory(size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  void* block = nullptr;
  if (posix_memalign(&block, size < kHugePage ? kAlignment : kHugePage, size) != 0) block = nullptr;
  if (block != nullptr) madvise(block, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {block, std::free};
}

struct Buffer {
  Memory memory;
  std::map<const void*, Weights> weights;  // by address, which an allocator may use again
};

Buffer& state_of(ggml_backend_buffer_t buffer) { return *static_cast<Buffer*>(buffer->context); }

// A view's offsets are those of the tensor behind it.
size_t offset_behind(const ggml_tensor& tensor, size_t offset) { return tensor.view_offs + offset; }

ggml_status init_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor) {
  return status_of(*tensor, [&] {
    if (!Weights::suits(*tensor)) return;
    const auto entry = state_of(buffer).weights.insert_or_assign(tensor->data, Weights(*tensor));
    tensor->extra = &entry.first->second;
  });
}

void set_tensor(ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, const void* data,
                size_t offset, size_t size) {
  if (Weights* weights = Weights::behind(*tensor)) {
    const std::span bytes(static_cast<const std::byte*>(data), size);
    or_abort([&] { weights->write(offset_behind(*tensor, offset), bytes); });
  } else {
    std::memcpy(static_cast<std::byte*>(tensor->data) + offset, data, size);
  }
}

void get_tensor(ggml_backend_buffer_t /*buffer*/, const ggml_tensor* tensor, void* data,
                size_t offset, size_t size) {
  if (const Weights* weights = Weights::behind(*tensor)) {
    const std::span bytes(static_cast<std::byte*>(data), size);
    or_abort([&] { weights->read(offset_behind(*tensor, offset), bytes); });
  } else {
    std::memcpy(data, static_cast<const std::byte*>(tensor->data) + offset, size);
  }
}

void memset_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor, uint8_t value, size_t offset,
                   size_t size) {
  or_abort([&] { set_tensor(buffer, tensor, std::vector(size, value).data(), offset, size); });
}

void clear(ggml_backend_buffer_t buffer, uint8_t value) {
  Buffer& state = state_of(buffer);
  std::memset(state.memory.get(), value, buffer->size);
  for (auto& entry : state.weights) or_abort([&] { entry.second.fill(std::byte{value}); });
}

constexpr ggml_backend_buffer_i kBuffer = {
    .free_buffer = [](ggml_backend_buffer_t buffer) { delete &state_of(buffer); },
    .get_base = [](ggml_backend_buffer_t buffer) { return state_of(buffer).memory.get(); },
    .init_tensor = init_tensor,
    .memset_tensor = memset_tensor,
    .set_tensor = set_tensor,
    .get_tensor = get_tensor,
    .clear = clear,
};

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
  Memory memory = allocate_memory(size);
  if (memory == nullptr) return nullptr;
  return ggml_backend_buffer_init(type, kBuffer, new Buffer{std::move(memory), {}}, size);
}

size_t size_of(ggml_backend_buffer_type_t /*type*/, const ggml_tensor* tensor) {
  return or_abort(
      [&] { return Weights::suits(*tensor) ? Weights::bytes_for(*tensor) : ggml_nbytes(tensor); });
}

}  // namespace

constinit const ggml_backend_buffer_type_i kBufferType = {
    .get_name = [](ggml_backend_buffer_type_t) { return "GEMM8"; },
    .alloc_buffer = allocate,
    .get_alignment = [](ggml_backend_buffer_type_t) { return kAlignment; },
    .get_alloc_size = size_of,
};

}  // namespace gemm8::ggml
