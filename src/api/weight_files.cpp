// The entries that write packed weights out and read them back.
#include <cstdlib>

#include "src/api/guarded.hpp"
#include "src/base/scalar.hpp"
#include "src/os/files.hpp"
#include "src/os/memory.hpp"
#include "src/problem/arguments.hpp"
#include "src/weights/format.hpp"

using namespace gemm8::detail;

gemm8_status gemm8_packed_save(const gemm8_packed* packed, const char* path) {
  return guarded([&] {
    check_pointer(path, "path");
    const PackedHeader header = sealed_header(check_pointer(packed, "packed"));
    replace_file(path, {std::as_bytes(std::span(&header, 1)),
                        std::span(packed->image, packed->image_bytes).subspan(sizeof header)});
  });
}

gemm8_status gemm8_packed_load(const char* path, gemm8_packed** packed) {
  return guarded([&] {
    check_pointer(path, "path");
    check_pointer(packed, "packed");
    const MappedFile file = map_file(path);
    auto loaded = open_image(static_cast<const std::byte*>(file.data.get()), file.size, true, path);
    if (loaded->image_bytes != file.size) {
      fail(GEMM8_BAD_FORMAT, "%s is corrupt: it has %zu bytes, but its header says %zu", path,
           file.size, loaded->image_bytes);
    }
    loaded->storage = file.data;
    *packed = loaded.release();
  });
}

gemm8_status gemm8_packed_serialize(const gemm8_packed* packed, void* buffer, size_t buffer_size) {
  return guarded([&] {
    check_pointer(packed, "packed");
    if (buffer == nullptr) fail(GEMM8_INVALID_ARGUMENT, "buffer is NULL");
    if (buffer_size < packed->image_bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "buffer_size is %zu; these weights need %zu", buffer_size,
           packed->image_bytes);
    }
    const PackedHeader header = sealed_header(*packed);
    std::memmove(buffer, packed->image, packed->image_bytes);
    store(buffer, header);
  });
}

gemm8_status gemm8_packed_deserialize(const void* bytes, size_t size, int32_t flags,
                                      gemm8_packed** packed) {
  return guarded([&] {
    const std::byte* image = &check_pointer(static_cast<const std::byte*>(bytes), "bytes");
    check_pointer(packed, "packed");
    check_range(flags, 0, GEMM8_OPEN_BORROW | GEMM8_OPEN_SKIP_CHECKSUM, "flags");
    std::shared_ptr<std::byte> copy;
    if ((flags & GEMM8_OPEN_BORROW) == 0) {
      size = measure_image(image, size, "the buffer");
      copy.reset(allocate_aligned(size, "packed weights"), std::free);
      std::memcpy(copy.get(), bytes, size);
      image = copy.get();
    } else if (reinterpret_cast<uintptr_t>(bytes) % kSectionAlignment != 0) {
      fail(GEMM8_INVALID_ARGUMENT, "bytes is %p; GEMM8_OPEN_BORROW needs a multiple of %lu", bytes,
           kSectionAlignment);
    }
    auto opened = open_image(image, size, (flags & GEMM8_OPEN_SKIP_CHECKSUM) == 0, "the buffer");
    opened->storage = copy;
    *packed = opened.release();
  });
}
